/* Variables of every kind, in a recursive function, an inlined one and an over-aligned frame. */
#include <stddef.h>

#define SEPARATE __attribute__((noinline))
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

struct load {
    long inverse;
    int weight;
    unsigned low : 3;
    int high : 7;
    union {
        short half;
        unsigned char byte;
    };
};

struct node {
    int value;
    struct node *next;
};

enum colour {
    RED,
    GREEN = 5
};

int counter = 3;
static const short table[3] = {7, 8, 9};

SEPARATE int leaf(int argument)
{
    volatile int copy = argument;

    return copy + counter; /* leaf-return */
}

static inline __attribute__((always_inline)) int scaled(int factor, const struct node *item)
{
    int product = factor * item->value;

    ESCAPE(&product);
    return leaf(product) + factor; /* scaled-call */
}

SEPARATE int aligned(int seed)
{
    _Alignas(64) int wide = seed + 1;

    ESCAPE(&wide);
    return leaf(seed) + wide; /* aligned-call */
}

SEPARATE int walk(int depth, struct node *p)
{
    struct load lw = {.inverse = -depth, .weight = 1024 + depth, .low = 5, .high = -9, .half = 300};
    int a[4] = {depth, 2 * depth, 3 * depth, 4 * depth};
    short grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    struct node link = {.value = 10 + depth, .next = p};
    long long big = 0x100000000LL * depth + 7;
    const int fixed = -42;
    int total = depth * counter;

    ESCAPE(&lw);
    ESCAPE(a);
    ESCAPE(grid);
    if (depth > 0) {
        int inner = walk(depth - 1, &link); /* walk-recursion */

        total += inner + scaled(depth, p);
    } else {
        total += scaled(7, &link) + aligned(total);
    }
    return total + lw.weight + a[2] + fixed + (int)(big >> 31) + p->next->value; /* walk-return */
}

SEPARATE int forgetful(int passed)
{
    int unused;
    int successor = passed + 1;

    (void)&unused;
    (void)&successor;
    counter += passed;  /* forgetful-start */
    counter += leaf(1); /* forgetful-call */
    return table[1];    /* forgetful-return */
}

SEPARATE int shapes(const char *text)
{
    struct load lw = {.inverse = -1, .weight = 2, .low = 3, .high = -4, .half = 5};
    enum colour colour = GREEN;
    double ratio = 0.5;
    char word[4] = "a\n";
    int counter = 99; /* NOLINT(clang-diagnostic-shadow) */

    ESCAPE(&lw);
    ESCAPE(&colour);
    ESCAPE(&ratio);
    ESCAPE(word);
    ESCAPE(&counter);
    return leaf(*text) + 1; /* shapes-call */
}

SEPARATE int region(void)
{
    struct node last = {.value = 2};
    struct node first = {.value = 1, .next = &last};

    return walk(2, &first) + forgetful(17) + shapes("constant");
}

int main(void)
{
    /* The over-aligned frame must be laid out alike in every run, wherever the stack starts. */
    ESCAPE(__builtin_alloca(16 + (size_t)__builtin_frame_address(0) % 64));
    return region() == 0;
}
