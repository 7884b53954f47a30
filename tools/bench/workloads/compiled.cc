// Only ever compiled: its templates are work for g++.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

int main(int argc, char **argv)
{
	std::vector<std::string> words(argv, argv + argc);
	std::map<std::string, int> counts;

	std::stable_sort(words.begin(), words.end());
	for (const auto &word : words)
		counts[word]++;
	return counts.size();
}
