/* What Csmith does not write. Its output is compared with that of the compiled program. */
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOW(x) printf("%d: %ld\n", __LINE__, (long)(x))

enum colour { RED, GREEN = 5, BLUE };
struct point { int x, y; };
struct line { struct point from, to; const char *name; };
struct flags { unsigned a : 3; int b : 5; bool c : 1; unsigned long wide : 40; };
union word { unsigned whole; unsigned char bytes[4]; float real; };
struct text { int length; char letters[]; };
struct nested { int tag; union { int number; struct { short low, high; }; }; };

static struct line diagonal = { .to = { 3, 4 }, .name = "diagonal" };
static struct flags preset = { 5, -3, true, 1ul << 39 };
static int table[6] = { [4] = 9, [1] = 2, 3, [1] = 7 }, *middle = &table[2];
static char words[][4] = { "one", "four", "" };
static struct text greeting = { 2, "hi" };
static struct point *origin = &(struct point){ 7, 8 };
static union word overridden = { .whole = 0x01020304, .bytes = { 9 } };
static int range[] = { [0 ... 3] = 4, 5 };
int tentative;
int tentative;

static int twice(int n) { return 2 * n; }
static int negate(int n) { return -n; }
static int (*const operations[])(int) = { twice, &negate };
static int noisy(int n) { printf("noisy %d\n", n); return n; }
static struct point mirror(struct point p) { int x = p.x; p.x = p.y; p.y = x; return p; }
static int counter(void) { static int calls = 10; return calls++; }
static int old_style(c, f) char c; float f; { return c + (int)(f * 2); }
static void release(int *held) { printf("release %d\n", *held); }

static double sum(int count, ...) {
    va_list list, copy;
    va_start(list, count);
    va_copy(copy, list);
    double total = va_arg(copy, int);
    while (count--) total += count % 2 ? va_arg(list, int) : va_arg(list, double);
    va_end(list);
    return total;
}

static int classify(long n) {
    switch (n) {
    case 0: n += 10; __attribute__((fallthrough));
    case 1: case 2: return n;
    default: n = -1; break;
    case 10 ... 20: return 15;
    case 1000 ... 100000: { int hidden = 4; return hidden; }
    }
    return n;
}

static int duff(int count) {
    int total = 0, rounds = (count + 2) / 3;
    switch (count % 3) {
    case 0: do { total += 1;
    case 2: total += 10;
    case 1: total += 100;
            } while (--rounds > 0);
    }
    return total;
}

static int threaded(const char *code) {
    static void *const steps[] = { &&stop, &&add, &&times };
    int value = 1;
    goto *steps[*code++ - '0'];
add: value += 3; goto *steps[*code++ - '0'];
times: value *= 5; goto *steps[*code++ - '0'];
stop: return value;
}

static long trace(int n, int matrix[n][n]) {
    long total = sizeof matrix[0];
    while (n--) total += matrix[n][n];
    return total;
}

static int guarded(int way) {
    __attribute__((cleanup(release))) int outer = 1;
    for (int i = 0; i < 3; i++) {
        __attribute__((cleanup(release))) int inner = 10 + i;
        if (i == 0) continue;
        if (way == 0) break;
        if (way == 1) goto out;
        return inner;
    }
out:
    return outer;
}

static void conversions(void) {
    unsigned char small = 250;
    signed char negative = -7;
    unsigned big = -1;
    small += 10, SHOW(small);
    SHOW(negative / 2), SHOW(negative % 4), SHOW(negative >> 1), SHOW(big >> 28), SHOW(negative < big);
    SHOW((long)big + 1), SHOW((unsigned long)negative >> 60), SHOW(1L << small);
    bool flag = 256;
    SHOW(flag), flag--, SHOW(flag), flag--, SHOW(flag), flag += 2, SHOW(flag);
    float third = 1.0f / 3;
    double precise = third;
    int truncated = -2.9, scaled = 7;
    scaled *= 1.5;
    SHOW(truncated), SHOW(scaled), SHOW(precise == 1.0 / 3), SHOW(!third), SHOW(third && 2), SHOW((bool)third);
    double nan = 0.0 / (precise - precise);
    SHOW(nan == nan), SHOW(nan != nan), SHOW(!(nan < 1)), SHOW(nan ? 1 : 2);
    printf("%f %f\n", third++, -precise + big);
    __uint128_t huge = (__uint128_t)big << 70;
    SHOW(huge / 3 >> 64), SHOW(__builtin_bswap32(big - 1)), SHOW(__builtin_popcount(big)), SHOW(abs(negative));
}

static void aggregates(void) {
    struct line copy = diagonal, *pointer = &copy;
    pointer->from = mirror(copy.to);
    SHOW(copy.from.x), SHOW(mirror(copy.from).y), SHOW(diagonal.from.x), SHOW(copy.name[2]);
    SHOW((tentative ? copy.from : copy.to).x), SHOW((copy.to = copy.from).y), SHOW(offsetof(struct line, name));
    struct flags flags = preset, other = { .b = -16, .c = 7 };
    SHOW(flags.a += 6), SHOW(flags.b), SHOW(flags.b = 17), SHOW(flags.a--), SHOW(flags.wide >> 38), SHOW(other.b), SHOW(other.c);
    SHOW(flags.a - 5 < 0), SHOW(flags.a /= -1);
    union word word = { .real = 1 };
    SHOW(word.whole), SHOW(word.bytes[3]), SHOW(overridden.whole);
    struct nested nested = { 1, .high = 2 };
    SHOW(nested.number);
    char name[8] = "ab", exact[2] = "cd";
    SHOW(name[1] + name[7] + exact[1]), SHOW(strlen(words[0])), SHOW(words[1][3]), SHOW(words[2][0]), SHOW(greeting.letters[1]);
    SHOW(table[1]), SHOW(*middle), SHOW(middle[-1]), SHOW(2[middle]), SHOW(middle - table), SHOW(*(middle - 1u)), SHOW(origin->y);
    SHOW(range[3] + range[4]), SHOW(((int[]){ 4, 5, noisy(6) })[2]), SHOW(L"wide"[2]), SHOW(BLUE);
    for (int i = 0; i < 2; i++) {
        int fresh[3] = { i };
        SHOW(fresh[0] + fresh[2]++);
    }
    int n = 3, matrix[n][n], (*row)[n] = matrix;
    typedef int vector[n];
    n++;
    for (int i = 0; i < 9; i++) matrix[i / 3][i % 3] = i;
    SHOW(sizeof matrix), SHOW(trace(3, matrix)), SHOW((row + 2)[0][1]), SHOW(sizeof(vector));
    vector late;
    SHOW(sizeof late);
    long *block = malloc(2 * sizeof *block), *cursor = block;
    *cursor++ = 4, *cursor = 5, *--cursor += 2;
    SHOW(block[0] * block[1]), SHOW(*(long *)((size_t)block + sizeof *block));
    free(block);
}

int main(void) {
    conversions();
    aggregates();
    SHOW(noisy(0) && noisy(1)), SHOW(noisy(2) || noisy(3)), SHOW(noisy(4) ?: noisy(5)), SHOW(noisy(0) ?: 6L);
    SHOW(({ int a = noisy(7); a * a; })), SHOW(operations[0](3) + (*operations[1])(4));
    SHOW(_Generic(1.0f, float: 1, default: 2)), SHOW(sizeof(noisy(8)));
    counter(), SHOW(counter()), SHOW(old_style(1, 2.5)), SHOW(sum(2, 3, 0.5) * 2);
    SHOW(classify(0)), SHOW(classify(2)), SHOW(classify(7)), SHOW(classify(20)), SHOW(classify(5000));
    SHOW(duff(7)), SHOW(threaded("1210"));
    for (int way = 0; way < 3; way++) SHOW(guarded(way));
    int x = 1;
    { int x = 2; SHOW(x); }
    do { if (x) continue; x = 9; } while (0);
    while (1) { if (++x > 3) break; }
    SHOW(x), printf("%s\n", __func__);
}
