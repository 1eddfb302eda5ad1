/* Control flow and data that C has and textbooks leave out. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>

struct node { long key; struct node *next, *prev; unsigned flag : 1; };
union word { double real; unsigned char bytes[8]; };
typedef int quad __attribute__((vector_size(16)));

static const char *names[] = { "zero", "one\n\"two\"", "é" };
static struct node sentinel = { -1, &sentinel, &sentinel, 1 };
long *sentinel_key = &sentinel.key;
static jmp_buf escape;
_Atomic int hits;

int interpret(const unsigned char *code) {
    static void *const handlers[] = { &&add, &&negate, &&stop };
    int total = 0;
    goto *handlers[*code++];
add:
    total += *code++;
    goto *handlers[*code++];
negate:
    total = -total;
    goto *handlers[*code++];
stop:
    return total;
}

int irreducible(int n, int enter_late) {
    int steps = 0;
    if (enter_late) goto late;
    while (n > 0) {
        steps++;
    late:
        switch (n % 4) {
        case 0: n /= 2; break;
        case 1: steps += 2; /* falls through */
        case 2: n -= 1; continue;
        default: n -= 3;
        }
    }
    return steps;
}

long double mean(int count, ...) {
    va_list arguments;
    double values[count];
    long double sum = 0;
    va_start(arguments, count);
    for (int i = 0; i < count; i++) sum += values[i] = va_arg(arguments, double);
    va_end(arguments);
    return count && values[0] > 0.1f ? sum / count : 1.0 / 0.0;
}

struct node *list(int length) {
    struct node *head = NULL;
    while (length--) {
        struct node *fresh = malloc(sizeof *fresh);
        fresh->next = head;
        head = fresh;
    }
    return head;
}

struct node *ring(void) {
    struct node *a = malloc(sizeof *a), *b = malloc(sizeof *b);
    a->next = b;
    b->prev = a;
    return a;
}

int unusual(quad q, union word w, __int128 wide) {
    if (hits > 100) return names[hits++ % 3][0];
    if (hits > 10) longjmp(escape, 1);
    __asm__ volatile("" : "+r"(w.bytes[0]));
    q = q * q + (q > 1);
    for (;;) if (q[2] + (int)(wide >> 70) == w.bytes[3]) abort();
}
