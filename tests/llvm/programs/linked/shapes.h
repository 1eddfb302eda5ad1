// One program in three files: constructors that are aliases, inline functions and templates that each file has a copy
// of, statics of one name, a weak hook, an asm label and an indirect function.
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Shape {
    explicit Shape(std::string name);
    virtual ~Shape();
    virtual double area() const = 0;
    std::string name;
};

struct Square : Shape {
    explicit Square(double side);
    ~Square() override;
    double area() const override;
    double side;
};

struct Circle : Shape {
    explicit Circle(double radius) : Shape("circle"), radius(radius) {}
    double area() const override { return 3.14 * radius * radius; }
    double radius;
};

template <class T> struct Counted {
    static inline std::vector<T *> all;
    static T *note(T *one) { return all.push_back(one), one; }
};

using Maker = std::function<std::unique_ptr<Shape>(double)>;
std::map<std::string, Maker> &makers();
void on_made(const Shape &shape);
double scaled(double area) __asm__("scale_area");
