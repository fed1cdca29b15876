/* Function pointers in a global table, a switch, and calls into the C library. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static uint64_t length(const char *word) { return strlen(word); }
static uint64_t initial(const char *word) { return (uint64_t)word[0]; }
static uint64_t number(const char *word) { return strtoul(word, 0, 10); }

uint64_t (*measures[])(const char *) = {length, initial, number};
uint64_t count;

void *race_setup(uint64_t size, uint64_t seed) {
    char(*words)[8] = calloc(count = size, 8);
    for (uint64_t index = 0; index < size; index++) {
        seed = seed * 6364136223846793005 + 1;
        memset(words[index], '0' + (int)(seed >> 61), 1 + (seed >> 40) % 6);
    }
    return words;
}

uint64_t race_run(void *state) {
    char(*words)[8] = state;
    uint64_t sum = 0;
    for (uint64_t index = 0; index < count; index++) {
        uint64_t measure = measures[index % 3](words[index]);
        switch (words[index][0]) {
        case '0': sum += measure; break;
        case '1': sum ^= measure; break;
        case '2': sum -= measure; break;
        case '3': sum *= measure | 1; break;
        case '4': sum += measure >> 1; break;
        case '5': sum |= measure; break;
        default: sum++;
        }
    }
    return sum;
}
