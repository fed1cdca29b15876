/* What each C layout adds to an object: to a Logger's fields, to one byte, and for more interfaces.
   A size is noted only for an object that has just answered a call through each of its interfaces. */
#include "../harness/abi.h"

typedef struct {
    const char *prefix;
    uint32_t count;
} Fields;

/* Each interface has one method, which adds its own digit to the count. */
enum { LOGGED = 1, RENDERED = 10, FLUSHED = 100 };
typedef struct { void (*method)(void *self); } Vtable;

#define IMPLEMENT(T, interface, self_offset, counter, digit)                                         \
    static void T##_##interface(void *self) { ((T *)((char *)self - self_offset))->counter += digit; } \
    static const Vtable T##_##interface##_vtable = {T##_##interface};

/* Embedded: a handle points to the interface's vtable pointer, and the method finds the object from there. */
#define EMBED(T, interface, counter, digit) IMPLEMENT(T, interface, offsetof(T, interface), counter, digit)
static void call_embedded(const Vtable **handle) { (*handle)->method(handle); }

typedef struct { const Vtable *log; char count; } Tiny;
typedef struct { const Vtable *log; Fields fields; } One;
typedef struct { const Vtable *log; Fields fields; const Vtable *render; } Two;
typedef struct { const Vtable *log; Fields fields; const Vtable *render, *flush; } Three;
EMBED(Tiny, log, count, LOGGED)
EMBED(One, log, fields.count, LOGGED)
EMBED(Two, log, fields.count, LOGGED)
EMBED(Two, render, fields.count, RENDERED)
EMBED(Three, log, fields.count, LOGGED)
EMBED(Three, render, fields.count, RENDERED)
EMBED(Three, flush, fields.count, FLUSHED)

/* Fat: a handle pairs the whole object with the interface's vtable. */
#define PAIR(T, interface, counter, digit) IMPLEMENT(T, interface, 0, counter, digit)
typedef struct { void *data; const Vtable *vtable; } Fat;
static void call_fat(Fat handle) { handle.vtable->method(handle.data); }

typedef struct { char count; } FatTiny;
typedef struct { Fields fields; } FatOne;
typedef struct { Fields fields; } FatTwo;
typedef struct { Fields fields; } FatThree;
PAIR(FatTiny, log, count, LOGGED)
PAIR(FatOne, log, fields.count, LOGGED)
PAIR(FatTwo, log, fields.count, LOGGED)
PAIR(FatTwo, render, fields.count, RENDERED)
PAIR(FatThree, log, fields.count, LOGGED)
PAIR(FatThree, render, fields.count, RENDERED)
PAIR(FatThree, flush, fields.count, FLUSHED)

static void survey_embedded(struct survey *survey) {
    Tiny tiny = {&Tiny_log_vtable, 0};
    One one = {&One_log_vtable, {0}};
    Two two = {&Two_log_vtable, {0}, &Two_render_vtable};
    Three three = {&Three_log_vtable, {0}, &Three_render_vtable, &Three_flush_vtable};
    const Vtable **handles[] = {&tiny.log, &one.log, &two.log, &two.render, &three.log, &three.render, &three.flush};
    for (size_t i = 0; i < LENGTH(handles); i++) call_embedded(handles[i]);

    fact(survey, "c-embedded.bare-bytes", sizeof(Fields));
    if (tiny.count == 1) fact(survey, "c-embedded.one-byte-type-bytes", sizeof tiny);
    if (one.fields.count == 1) fact(survey, "c-embedded.bytes-with-1-interfaces", sizeof one);
    if (two.fields.count == 11) fact(survey, "c-embedded.bytes-with-2-interfaces", sizeof two);
    if (three.fields.count == 111) fact(survey, "c-embedded.bytes-with-3-interfaces", sizeof three);
}

static void survey_fat(struct survey *survey) {
    FatTiny tiny = {0};
    FatOne one = {0};
    FatTwo two = {0};
    FatThree three = {0};
    Fat handles[] = {{&tiny, &FatTiny_log_vtable},    {&one, &FatOne_log_vtable},
                     {&two, &FatTwo_log_vtable},      {&two, &FatTwo_render_vtable},
                     {&three, &FatThree_log_vtable},  {&three, &FatThree_render_vtable},
                     {&three, &FatThree_flush_vtable}};
    for (size_t i = 0; i < LENGTH(handles); i++) call_fat(handles[i]);

    fact(survey, "c-fat.bare-bytes", sizeof(Fields));
    if (tiny.count == 1) fact(survey, "c-fat.one-byte-type-bytes", sizeof tiny);
    if (one.fields.count == 1) fact(survey, "c-fat.bytes-with-1-interfaces", sizeof one);
    if (two.fields.count == 11) fact(survey, "c-fat.bytes-with-2-interfaces", sizeof two);
    if (three.fields.count == 111) fact(survey, "c-fat.bytes-with-3-interfaces", sizeof three);
}

void vb_survey_c_sizes(struct survey *survey) {
    fact(survey, "word-bytes", sizeof(void *));
    survey_embedded(survey);
    survey_fat(survey);
}
