// What does a call cost when it returns the next object, as a fat pointer?
#include <stdint.h>
#include <stdlib.h>

enum { TYPES = 1 };

struct node;
struct handle {
    struct node *self;
    const struct node_methods *methods;
};
struct node_methods {
    struct handle (*step)(const struct node *self, uint64_t *total);
};

struct node {
    struct handle next;
    uint64_t value;
    char name[32];
};

static struct handle add_step(const struct node *self, uint64_t *total) {
    *total += self->value;
    return self->next;
}

static struct handle xor_step(const struct node *self, uint64_t *total) {
    *total ^= self->value;
    return self->next;
}

static const struct node_methods METHODS[] = {{add_step}, {xor_step}};

static uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed >> 33;
}

void *race_setup(uint64_t size, uint64_t seed) {
    struct handle *nodes = malloc(size * sizeof *nodes);
    for (uint64_t i = 0; i < size; i++) {
        uint64_t value = next_random(&seed);
        nodes[i] = (struct handle){malloc(sizeof(struct node)), &METHODS[value % TYPES]};
        *nodes[i].self = (struct node){.value = value};
    }
    // The list's order isn't that of the addresses, as after many insertions.
    for (uint64_t i = size - 1; i > 0; i--) {
        uint64_t other = next_random(&seed) % (i + 1);
        struct handle moved = nodes[i];
        nodes[i] = nodes[other];
        nodes[other] = moved;
    }
    for (uint64_t i = 1; i < size; i++) nodes[i].self->next = nodes[i - 1];
    struct handle *head = malloc(sizeof *head);
    *head = nodes[size - 1];
    free(nodes);
    return head;
}

uint64_t race_run(void *state) {
    uint64_t total = 0;
    for (struct handle node = *(struct handle *)state; node.self;) node = node.methods->step(node.self, &total);
    return total;
}
