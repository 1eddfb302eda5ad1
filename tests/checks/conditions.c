#include <assert.h>
#include <stdlib.h>
#define DEBUG 0
#define TRACE(x) do { if (DEBUG) work(x); } while (0)
enum { VERBOSE };
int work(int);

void flag(void) {
    int on = 0;
    if (on) // finds: constant-condition
        work(1); // finds: unreachable-code
}
int wraps(void) {
    unsigned char c = 255;
    c++;
    return c == 0 ? 1 : 2; // finds: constant-condition unreachable-code
}
int checked_too_late(void) {
    int *p = NULL;
    if (p != NULL) return *p; // finds: constant-condition unreachable-code
    return 0;
}
int after_return(int n) {
    return n;
    work(1); // finds: unreachable-code
    while (n) work(2);
}
void after_endless_loop(void) {
    for (;;) work(1);
    work(2); // finds: unreachable-code
}

void changes(int n) { int on = 0; while (n--) { if (on) work(1); on = 1; } }
void idioms(int n) { do { work(1); } while (0); while (1) if (work(2)) break; assert(n); assert(!"never"); }
void configured(void) { TRACE(1); if (DEBUG) work(2); if (sizeof(long) == 4) work(3); if (VERBOSE) work(4); }
void configured_through_variables(void) { int level = DEBUG, seen = 0; if (level > 1) seen = 1; if (seen) work(1); }
int for_its_effect(int n) { if (n || (work(1), 1)) work(2); abort(); return n; }
int to_be_safe(int n) { switch (n) { case 1: return 2; break; default: abort(); break; } return 0; }
