/* c-fat compiled a second time, at other addresses. The self-check must find the two the same. */
#define vb_c_fat vb_twin
#include "../stamped/fat.c"
