// Takes MACE's flags, finds its files as MACE does, and prints made-up figures in MACE's words.
// What it was given goes to the file that MACE_WITNESS names.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#define QUOTED(word) #word
#define TEXT(macro) QUOTED(macro)
#define LOG std::cerr << "\nI benchmark_model.cc:1] "

extern char** environ;

int main(int count, char** words) {
  std::map<std::string, std::string> flags{{"--device", "CPU"}};
  std::ofstream witness(getenv("MACE_WITNESS"));
  for (int i = 1; i < count; i++) {
    std::string word = words[i];
    flags[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    witness << word << "\n";
  }
  for (char** variable = environ; *variable; variable++) witness << *variable << "\n";
  std::string weights, name;
  std::ifstream(flags["--model_data_file"]) >> weights;
  witness << TEXT(MACE_MODEL_TAG) << " read " << weights << "\n";

  LOG << "Device: [" << flags["--device"] << "]";
  for (std::istringstream names(flags["--input_node"]); getline(names, name, ',');) {
    std::replace_if(name.begin(), name.end(), [](char c) { return !isalnum(c); }, '_');
    std::ifstream file(flags["--input_file"] + "_" + name, std::ios::ate);
    if (!file) return LOG << "Open input file failed", 0;
    witness << name << " has " << file.tellg() << "\n";
  }
  LOG << "Warm up";
  LOG << "Running benchmark without detailed stat logging";
  LOG << "count=1 curr=900";
  LOG << "Running benchmark without detailed stat logging";
  LOG << (flags.count("--fail") ? "Failed at normal no-stat run" : "count=7 first=5 curr=6 min=100 max=300 avg=200.5 std=40");
  LOG << "Running benchmark with detailed stat logging";
  LOG << "count=8 first=5 curr=6 min=400 max=600 avg=500 std=50";
  LOG << "Average inference timings in us: Warmup: 900, no stats: 200, with stats: 500";
  LOG << "===== Summary by node type =====";
  LOG << "      Conv2D        3     0.150    75.000%    75.000%     0.000        3";
  LOG << "     Softmax        1     0.050    25.000%   100.000%     0.000        1";
  LOG << "Timings (microseconds): count=8 curr=200(all same)\n";
}
