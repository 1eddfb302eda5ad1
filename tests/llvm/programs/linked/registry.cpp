#include <cstdio>

#include "shapes.h"

static void trace(const char *text) { std::fputs(text, stderr); }

std::map<std::string, Maker> &makers() {
    static std::map<std::string, Maker> all = {
        {"square", [](double size) { return std::make_unique<Square>(size); }},
        {"circle", [](double size) { return std::make_unique<Circle>(size); }},
    };
    return all;
}

void on_made(const Shape &shape) { trace(shape.name.c_str()); }
