// A program that is slower than it could be. It reads a phone bill, and adds up its charges again and again.
// Its argument is the number of charges on the bill.
#include <iostream>
#include <string>

#include "bill.hpp"

int main(int argc, char **argv) {
    uint64_t charges = argc > 1 ? std::stoull(argv[1]) : 100'000;
    Bill bill = read_bill(charges, 1);

    uint64_t sum = 0;
    for (int repeat = 0; repeat < 200; repeat++) {
        sum += total(bill);
    }
    std::cout << sum << '\n';
}
