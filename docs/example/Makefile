# -g gives a profile its lines of source. -ffunction-sections lets a race shuffle the functions.
CXXFLAGS = -O2 -g -ffunction-sections

billing: billing.cpp bill.hpp charges.hpp
	$(CXX) $(CXXFLAGS) billing.cpp -o billing
