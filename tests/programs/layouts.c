/* The sizes, offsets and signs that differ between targets and between flags. It includes nothing, so that any
   target's compiler can read it. */
int printf(const char *, ...);

enum small { ONE, TWO };
struct mixed { char c; long l; short s; void *p; char d; double f; char e; long long w; };
struct wide { char c; long double f; };
struct bits { char c; unsigned a : 7; unsigned b : 20; short s : 9; long long w : 40; char d; };
struct unnamed { char c; int : 4; char d; };
struct tagged { char c; enum small e; __WCHAR_TYPE__ w; };
#pragma pack(1)
struct tight { char c; int i; };
#pragma pack()
struct after { char c; long long w; };
struct nested { char c; struct mixed m[2]; union { char c; long l; } u; };
struct listed { char c; __builtin_va_list list; };

#define FIGURES(F) \
    F(sizeof(struct mixed)) F(__builtin_offsetof(struct mixed, p)) F(__builtin_offsetof(struct mixed, f)) \
    F(__builtin_offsetof(struct mixed, w)) F(_Alignof(struct mixed)) F(sizeof(struct wide)) F(sizeof(struct bits)) \
    F(__builtin_offsetof(struct bits, d)) F(sizeof(struct unnamed)) F(sizeof(struct tagged)) F(sizeof(struct tight)) \
    F(sizeof(struct after)) F(sizeof(struct nested)) F(sizeof(struct listed)) F(sizeof(L"ab")) F(sizeof(L'a')) \
    F(sizeof(sizeof 0)) F((char) 200) F(L'\0' - 1 < 0) F(-1L < 1U)

#define ITEM(figure) figure,
int figures[] = { FIGURES(ITEM) };

int main(void) {
    for (unsigned i = 0; i < sizeof figures / sizeof *figures; i++)
        printf("%d ", figures[i]);
    return 0;
}
