// Classes with each kind of vtable. The file needs no header and no library, so clang can build it for any target.
//
// It can be compiled twice, with different values of -DPART, to make two objects that define the same vtables.
#ifndef PART
#define PART 1
#endif
#define JOIN(first, second) first##second
#define NAMED_FOR_PART(name, part) JOIN(name, part)

struct Sensor {
    virtual int read() const = 0;
    virtual int calibrate(int offset) { return offset; }
};

struct Thermometer : Sensor {
    int degrees = 20;
    int read() const override { return degrees; }
};

template <int Scale> struct Scaled : Sensor {
    int read() const override { return Scale; }
    int calibrate(int offset) override { return offset * Scale; }
};

// Only `Uart` implements this.
struct Port {
    virtual int send(int byte) = 0;
};

// This has two bases with vtables, so its vtable has two parts.
struct Uart : Sensor, Port {
    int last = 0;
    int read() const override { return last; }
    int send(int byte) override { return last = byte; }
};

struct Device {
    virtual int id() const { return 1; }
};
struct Input : virtual Device {
    int id() const override { return 2; }
};

// Nothing derives from this, and it has no base.
struct Lonely {
    virtual int greet() const { return 3; }
};

namespace {
// Each object file has its own vtable for this class.
struct Private : Sensor {
    int read() const override { return PART; }
};
}  // namespace

template <class T> static void use() {
    T object;
    asm volatile("" : : "r"(&object) : "memory");
}

extern "C" void NAMED_FOR_PART(start, PART)() {
    use<Thermometer>();
    use<Scaled<2>>();
    use<Scaled<3>>();
    use<Uart>();
    use<Device>();
    use<Input>();
    use<Lonely>();
    use<Private>();
}
