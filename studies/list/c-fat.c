// What does a call cost when it returns the next object, as a fat pointer?
#include <stdint.h>
#include <stdlib.h>

enum { TYPES = 1, LEAST_NODES = 1 };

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

// There are enough lists of `size` nodes to make LEAST_NODES, and each pass walks the next one.
struct lists {
    uint64_t count, turn;
    struct handle heads[];
};

void *race_setup(uint64_t size, uint64_t seed) {
    uint64_t list_count = (LEAST_NODES + size - 1) / size, count = list_count * size;
    struct handle *nodes = malloc(count * sizeof *nodes);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t value = next_random(&seed);
        nodes[i] = (struct handle){malloc(sizeof(struct node)), &METHODS[value % TYPES]};
        *nodes[i].self = (struct node){.value = value};
    }
    // A list's order isn't that of the addresses, as after many insertions.
    for (uint64_t i = count - 1; i > 0; i--) {
        uint64_t other = next_random(&seed) % (i + 1);
        struct handle moved = nodes[i];
        nodes[i] = nodes[other];
        nodes[other] = moved;
    }
    struct lists *lists = calloc(1, sizeof *lists + list_count * sizeof *lists->heads);
    lists->count = list_count;
    for (uint64_t i = 0; i < count; i++) {
        nodes[i].self->next = lists->heads[i / size];
        lists->heads[i / size] = nodes[i];
    }
    free(nodes);
    return lists;
}

uint64_t race_run(void *state) {
    struct lists *lists = state;
    struct handle head = lists->heads[lists->turn++ % lists->count];
    uint64_t total = 0;
    for (struct handle node = head; node.self;) node = node.methods->step(node.self, &total);
    return total;
}
