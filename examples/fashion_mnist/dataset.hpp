// Fashion-MNIST from its four gzipped IDX files, or a generated stand-in of the same shape.
#pragma once

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace fashion {

inline constexpr int kSide = 28;
inline constexpr int kPixels = kSide * kSide;
inline constexpr int kClasses = 10;
inline constexpr const char* kDebianFolder = "/usr/share/datasets/fashion-mnist";

struct Examples {
  std::vector<std::uint8_t> pixels;  // kPixels for each label.
  std::vector<std::uint8_t> labels;

  std::size_t size() const { return labels.size(); }
  const std::uint8_t* image(std::size_t index) const { return &pixels[index * kPixels]; }
};

struct Dataset {
  Examples train;
  Examples validation;
  std::string description;  // For the user: says so if the data is generated.
};

// An array of bytes after a big-endian header: a type, a count, and the size of each further dimension.
class IdxFile {
 public:
  explicit IdxFile(const std::string& path) : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) fail(std::strerror(errno));
  }

  // Each item is a square with `dimensions` - 1 sides of kSide.
  std::vector<std::uint8_t> read_items(std::uint32_t dimensions) {
    constexpr std::uint32_t kUnsignedBytes = 0x800;
    constexpr std::uint32_t kMaxItems = 1000000;
    if (read_number() != kUnsignedBytes + dimensions) fail("it does not start with the right IDX header");
    std::uint32_t size = read_number();
    if (size == 0 || size > kMaxItems) fail("it must hold from 1 to 1000000 items");
    for (std::uint32_t i = 1; i < dimensions; ++i) {
      if (read_number() != kSide) fail("its images are not 28 by 28");
      size *= kSide;
    }
    std::vector<std::uint8_t> items(size);
    read(items.data(), size);
    // Reaching the end also makes zlib compare the checksum.
    int status = Z_OK;
    const bool is_at_end = gzgetc(file_.get()) == -1;
    gzerror(file_.get(), &status);
    if (!is_at_end || status != Z_OK) fail("it is damaged");
    return items;
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error("cannot use " + path_ + ": " + cause +
                             ". Reinstall dataset-fashion-mnist, or name another folder with --data.");
  }

 private:
  void read(std::uint8_t* to, std::uint32_t size) {
    const int got = gzread(file_.get(), to, size);
    if (got != static_cast<int>(size)) fail(got < 0 ? "it is damaged" : "it ends too soon");
  }

  std::uint32_t read_number() {
    std::array<std::uint8_t, 4> bytes{};
    read(bytes.data(), bytes.size());
    std::uint32_t number = 0;
    for (const std::uint8_t byte : bytes) number = number << 8U | byte;
    return number;
  }

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

inline Examples read_examples(const std::string& images_path, const std::string& labels_path) {
  Examples examples;
  examples.pixels = IdxFile(images_path).read_items(3);
  IdxFile labels(labels_path);
  examples.labels = labels.read_items(1);
  if (examples.size() * kPixels != examples.pixels.size()) labels.fail("it does not have one label for each image");
  if (*std::max_element(examples.labels.begin(), examples.labels.end()) >= kClasses) labels.fail("a label is above 9");
  return examples;
}

// Each class is a faint horizontal band of its own, under noise.
inline Examples generate_examples(std::size_t count, unsigned seed) {
  std::minstd_rand random(seed);
  Examples examples;
  for (std::size_t i = 0; i < count; ++i) {
    const int label = static_cast<int>(random() % kClasses);
    examples.labels.push_back(static_cast<std::uint8_t>(label));
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      const bool in_band = pixel / kSide * kClasses / kSide == label;
      examples.pixels.push_back(static_cast<std::uint8_t>(random() % 160 + (in_band ? 40 : 0)));
    }
  }
  return examples;
}

// Generated if the folder has none of the files. Throws std::runtime_error if one is missing or damaged.
inline Dataset load_dataset(const std::string& folder) {
  const std::array<std::string, 4> paths = {
      folder + "/train-images-idx3-ubyte.gz", folder + "/train-labels-idx1-ubyte.gz",
      folder + "/t10k-images-idx3-ubyte.gz", folder + "/t10k-labels-idx1-ubyte.gz"};
  const auto exists = [](const std::string& path) { return access(path.c_str(), F_OK) == 0; };
  if (std::none_of(paths.begin(), paths.end(), exists)) {
    return {generate_examples(10000, 1), generate_examples(2000, 2),
            "generated data, because Fashion-MNIST is not in " + folder + " (apt install dataset-fashion-mnist)"};
  }
  return {read_examples(paths[0], paths[1]), read_examples(paths[2], paths[3]), "Fashion-MNIST from " + folder};
}

}  // namespace fashion
