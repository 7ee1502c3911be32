// inlined ROUNDS: spends its time in templates and lambdas, nearly all of which the compiler inlines.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <vector>

namespace tally
{
template <typename Number> struct mixer {
    Number state;

    __attribute__((always_inline)) Number next()
    {
        return state = state * 1664525 + 1013904223;
    }
};

__attribute__((noinline)) unsigned run_round(unsigned seed)
{
    mixer<unsigned> numbers{seed};
    std::vector<unsigned> values(500);
    std::map<unsigned, unsigned> counts;

    std::generate(values.begin(), values.end(), [&] { return numbers.next() >> 8; });
    std::sort(values.begin(), values.end(),
              [](unsigned one, unsigned other) { return one % 977 < other % 977; });
    for (unsigned value : values)
        counts[value % 101]++;
    return std::accumulate(values.begin(), values.end(), counts[7]);
}
} // namespace tally

int main(int, char **argv)
{
    unsigned seed = 1;

    for (long left = std::strtol(argv[1], nullptr, 10); left > 0; left--)
        seed += tally::run_round(seed);
    return seed == 0;
}
