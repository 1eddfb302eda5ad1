#include <stdlib.h>
void fill(int *), use(int);

int never(void) { int x; return x + 1; } // finds: uninitialized-use
int one_arm(int c) {
    int x;
    if (c) x = 1;
    return x; // finds: uninitialized-use
}
int accumulator(int *a, int n) {
    int sum;
    for (int i = 0; i < n; i++) sum += a[i]; // finds: uninitialized-use
    return n ? 0 : 1 + 0 * a[0];
}
int empty_loop(int *a, int n) {
    int last;
    for (int i = 0; i < n; i++) last = a[i];
    return last; // finds: uninitialized-use
}

int both_arms(int c) { int x; if (c) x = 1; else x = 2; return x; }
int by_address(void) { int x; fill(&x); return x; }
int other_arm_exits(int c) { int x; if (c) x = 1; else exit(1); return x; }
void same_test_twice(int c) { int x; if (c) x = 1; use(0); if (c) use(x); }
int fixed_loop(int *a) { int last; for (int i = 0; i < 4; i++) last = a[i]; return last; }
void after_first_round(int *a, int n) { int before; for (int i = 0; i < n; i++) { if (i) use(before); before = a[i]; } }
int all_cases(int c) { int x; switch (c & 1) { case 0: x = 4; break; case 1: x = 5; break; } return x; }
void silenced(void) { int x; (void)x; }
