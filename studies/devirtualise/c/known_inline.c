// When the caller knows the type, can the compiler remove a call through a pointer kept in the object?
#include <stdint.h>
#include <stdlib.h>

struct filter {
    uint64_t (*apply)(const struct filter *self, uint64_t value);
};

static uint64_t filter_apply(const struct filter *filter, uint64_t value) {
    return filter->apply(filter, value);
}

struct scale {
    struct filter filter;
    uint64_t factor;
};

static uint64_t scale_apply(const struct filter *self, uint64_t value) {
    return value * ((const struct scale *)self)->factor;
}

static struct scale *scale_new(uint64_t factor) {
    struct scale *scale = malloc(sizeof *scale);
    *scale = (struct scale){{scale_apply}, factor};
    return scale;
}

static uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed >> 33;
}

struct items {
    uint64_t size;
    struct scale *all[];
};

void *race_setup(uint64_t size, uint64_t seed) {
    struct items *items = malloc(sizeof *items + size * sizeof *items->all);
    items->size = size;
    for (uint64_t i = 0; i < size; i++) items->all[i] = scale_new(next_random(&seed));
    return items;
}

uint64_t race_run(void *state) {
    const struct items *items = state;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < items->size; i++) sum += filter_apply(&items->all[i]->filter, i);
    return sum;
}
