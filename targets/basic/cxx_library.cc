/*
 * C++: virtual calls, a lambda behind std::function, templates and the standard library's containers.
 *
 * @selection[ppc64le|riscv64] full
 * @vary compiler optimization
 * @flags -Wl,-z,now
 * @stack measure ... main
 */
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "target.h"

extern "C" FRAME long measure(long value)
{
    return opaque(value);
}

struct Shape {
    virtual ~Shape() = default;
    virtual long area() const = 0;
};

struct Square : Shape {
    long area() const override
    {
        return HOLDING_PATTERNS(measure(3)) * 3;
    }
};

int main()
{
    std::map<std::string, std::unique_ptr<Shape>> shapes;
    shapes["a name too long to be stored in place"] = std::make_unique<Square>();
    shapes["short"] = std::make_unique<Square>();
    long total = 0;
    std::function<void(const Shape &)> add = [&total](const Shape &shape) { total += shape.area(); };
    for (const auto &entry : shapes)
        add(*entry.second);
    return total != 18;
}
