// Each class has the word SEKRET in its name, in one of the ways that C++ allows. None may reach a weighing's files.

template <unsigned Size> struct Text {
    char letters[Size];

    constexpr Text(const char (&text)[Size]) {
        for (unsigned index = 0; index < Size; index++) letters[index] = text[index];
    }
};

template <Text Name> struct Interface {
    virtual int call() = 0;
};

template <Text Name> struct Named : Interface<Name> {
    int call() override { return Name.letters[0]; }
};

template <char... Letters> struct Spelled {
    virtual int call() { return sizeof...(Letters); }
};

struct [[gnu::abi_tag("SEKRET")]] Tagged {
    virtual int call() { return 1; }
};

void *volatile kept;

int main() {
    kept = new Named<"SEKRET">;
    kept = new Spelled<'S', 'E', 'K', 'R', 'E', 'T'>;
    kept = new Spelled<'A', 'B'>;
    kept = new Tagged;
}
