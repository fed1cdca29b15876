// A program that is slower than it could be. It reads a phone bill, and adds up its charges again and again.
#include <iostream>

#include "bill.hpp"

int main() {
    Bill bill = read_bill(100'000, 1);

    uint64_t sum = 0;
    for (int repeat = 0; repeat < 300; repeat++) {
        sum += total(bill);
    }
    std::cout << sum << '\n';
}
