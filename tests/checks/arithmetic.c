#define AREA(a, b) ((a) * (b))
void use(int, int);

void same_sum(int a, int b) {
    int x = a + b;
    int y = b + a; // finds: redundant-computation
    use(x, y);
}
void same_product(int a, int b, int c) {
    use(a * b, 0);
    if (c) use(a * b + 1, 0); // finds: redundant-computation
}
void changed_between(int a, int b) { int x = a + b; a++; int y = a + b; use(x, y); }
void in_two_arms(int a, int b, int c) { if (c) use(a * b, 0); else use(0, a * b); }
void in_a_macro(int a, int b) { use(AREA(a, b), AREA(a, b)); }
void memory_may_change(int *p, int b) { int x = *p * b; use(0, 0); use(x, *p * b); }

int by_a_literal(int n) { return n / 0; } // finds: division-by-zero
unsigned by_a_variable(unsigned n) {
    unsigned parts = 4;
    parts -= 4;
    return n % parts; // finds: division-by-zero
}
int on_one_path_only(int n, int c) { int parts = 0; if (c) parts = 2; return n / parts; }
double of_floats(double x) { return x / 0; }
