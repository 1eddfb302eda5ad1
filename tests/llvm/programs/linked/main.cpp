#include "shapes.h"

int main(int count, char **arguments) {
    Square unit(1);
    Circle round(1);
    double sum = Counted<Shape>::note(&round)->area() + unit.area();
    for (int at = 1; at < count; at++) sum += scaled(makers().at(arguments[at])(at)->area());
    return sum > 10;
}
