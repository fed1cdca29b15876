// What does the extra load cost when each call returns the next object, as a thin pointer?
#include <stdint.h>
#include <stdlib.h>

enum { NODES = 256, TYPES = 1 };

struct node;
struct node_methods {
    const struct node *(*step)(const struct node *self, uint64_t *total);
};

struct node {
    const struct node_methods *methods;
    const struct node *next;
    uint64_t value;
    char name[32];
};

static const struct node *add_step(const struct node *self, uint64_t *total) {
    *total += self->value;
    return self->next;
}

static const struct node *xor_step(const struct node *self, uint64_t *total) {
    *total ^= self->value;
    return self->next;
}

static const struct node_methods METHODS[] = {{add_step}, {xor_step}};

static uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed >> 33;
}

// The list is a ring. A pass makes `size` calls, and starts where the last one stopped.
struct walk {
    const struct node *node;
    uint64_t calls;
};

void *race_setup(uint64_t size, uint64_t seed) {
    struct node **nodes = malloc(NODES * sizeof *nodes);
    for (uint64_t i = 0; i < NODES; i++) {
        uint64_t value = next_random(&seed);
        nodes[i] = malloc(sizeof(struct node));
        *nodes[i] = (struct node){.methods = &METHODS[value % TYPES], .value = value};
    }
    // The list's order isn't that of the addresses, as after many insertions.
    for (uint64_t i = NODES - 1; i > 0; i--) {
        uint64_t other = next_random(&seed) % (i + 1);
        struct node *moved = nodes[i];
        nodes[i] = nodes[other];
        nodes[other] = moved;
    }
    for (uint64_t i = 0; i < NODES; i++) nodes[i]->next = nodes[(i + 1) % NODES];
    struct walk *walk = malloc(sizeof *walk);
    *walk = (struct walk){nodes[0], size};
    free(nodes);
    return walk;
}

uint64_t race_run(void *state) {
    struct walk *walk = state;
    const struct node *node = walk->node;
    uint64_t total = 0;
    for (uint64_t left = walk->calls; left > 0; left--) node = node->methods->step(node, &total);
    walk->node = node;
    return total;
}
