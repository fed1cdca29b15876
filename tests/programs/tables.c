/* Two tables of function pointers, one of them twice, and a struct that is no such table. */
struct shape_ops {
    long (*area)(long);
    long (*edge)(long);
};

static long square(long side) { return side * side; }
static long edge(long side) { return 4 * side; }
static long cube(long side) { return side * side * side; }

const struct shape_ops square_ops = {square, edge}, twin_ops = {square, edge}, cube_ops = {cube, edge};
const struct {
    const char *name, *help;
    long (*run)(long);
} command = {"cube", "a volume", cube};

int main(int count, char **words) {
    const struct shape_ops *all[] = {&square_ops, &twin_ops, &cube_ops};
    return (int)all[count % 3]->area(words[0][0]);
}
