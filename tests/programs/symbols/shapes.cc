// Equal CPU time in two overloads, a template's method, two private overloads and a lambda.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "../work.h"

static const double seconds = 0.04;

namespace geometry
{
KEEP_FRAME void area(int)
{
    WORK_FOR(seconds);
}

KEEP_FRAME void area(const std::string &)
{
    WORK_FOR(seconds);
}

template <typename T> struct Grid {
    KEEP_FRAME std::string fill(T)
    {
        WORK_FOR(seconds);
        return {};
    }
};

namespace
{
inline __attribute__((always_inline)) void hidden()
{
    WORK_FOR(seconds);
}

inline __attribute__((always_inline)) void hidden(const char *, long &)
{
    WORK_FOR(seconds);
}
} // namespace
} // namespace geometry

int main(int argc, char **argv)
{
    geometry::area(1);
    geometry::area("square");
    geometry::Grid<long>().fill(1);
    geometry::hidden();
    long count = 0;
    geometry::hidden("", count);
    [](int) KEEP_FRAME { WORK_FOR(seconds); }(argc); // the lambda

    // Deep inline chains, for comparison with other symbolizers.
    std::vector<std::string> words(argv, argv + argc);
    std::sort(words.begin(), words.end());
    std::map<std::string, int> counts;
    for (const std::string &word : words)
        counts[word]++;
    return counts.empty();
}
