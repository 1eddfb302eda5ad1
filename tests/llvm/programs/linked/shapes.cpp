#include <cstdio>

#include "shapes.h"

static void trace(const char *text) { std::puts(text); }

Shape::Shape(std::string name) : name(std::move(name)) { trace("made"); }
Shape::~Shape() { trace("gone"); }
Square::Square(double side) : Shape("square"), side(side) { on_made(*Counted<Shape>::note(this)); }
Square::~Square() = default;
double Square::area() const { return side * side; }

__attribute__((weak)) void on_made(const Shape &) { trace("nobody listens"); }

static double doubled(double area) { return 2 * area; }
extern "C" {
static void *choose() { return reinterpret_cast<void *>(doubled); }
__attribute__((used)) void *choose_scale() { return choose(); }
double scale_area(double) __attribute__((ifunc("choose_scale")));
}
