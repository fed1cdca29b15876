// What `virtual` adds to an object: to a Logger's fields, to one byte, and for more interfaces.
#include "../virtual.hpp"

namespace {

struct Fields {
    const char *prefix;
    uint32_t count;
};

struct Tiny {
    virtual void log() {}
    char value;
};

struct Render {
    virtual void render() = 0;
};
struct Flush {
    virtual void flush() = 0;
};

using One = cpp_virtual::SimpleLogger;
struct Two : One, Render {
    using One::One;
    void render() override { count += 10; }
};
struct Three : One, Render, Flush {
    using One::One;
    void render() override { count += 10; }
    void flush() override { count += 100; }
};

} // namespace

extern "C" void vb_survey_cpp_sizes(survey *survey) {
    fact(survey, "cpp-virtual.bare-bytes", sizeof(Fields));
    fact(survey, "cpp-virtual.one-byte-type-bytes", sizeof(Tiny));
    fact(survey, "cpp-virtual.bytes-with-1-interfaces", sizeof(One));

    Two two(FIXTURE_PREFIX);
    Three three(FIXTURE_PREFIX);
    static_cast<Render &>(two).render();
    static_cast<Render &>(three).render();
    static_cast<Flush &>(three).flush();
    if (two.count == 10) fact(survey, "cpp-virtual.bytes-with-2-interfaces", sizeof two);
    if (three.count == 110) fact(survey, "cpp-virtual.bytes-with-3-interfaces", sizeof three);
}
