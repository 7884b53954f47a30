#include <ctime>

namespace shop
{
template <typename Item> struct Cart {
	__attribute__((noinline)) void total(Item limit) const
	{
		for (volatile Item i = 0; i < limit; i = i + 1)
			continue;
	}
};
} // namespace shop

int main()
{
	while (std::clock() < CLOCKS_PER_SEC / 4)
		shop::Cart<long>().total(1000000);
}
