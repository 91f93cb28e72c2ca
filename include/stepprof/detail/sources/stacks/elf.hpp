// Reads a 64-bit little-endian ELF image: its segments from memory or a file, and its symbols from a file.
#pragma once

#include <stepprof/detail/sources/stacks/bytes.hpp>

namespace stepprof::detail::stacks {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns a hash that differs between builds, and is the same for a file and its image in memory. It is 0 if nothing is
// at `header`.
inline std::uint64_t fingerprint_of(Bytes& bytes, std::uint64_t header) noexcept {
  std::uint64_t words[128] = {};  // These bytes hold the headers and, as linkers lay them out, the build id.
  std::uint64_t hash = bytes.read(header, words, sizeof(words));
  for (const std::uint64_t word : words) hash = (hash ^ hash >> 29U ^ word) * 0x9e3779b97f4a7c15U;
  return hash;
}

// What is known of the function around one address.
struct SymbolQuery {
  std::uint64_t address = 0;  // The address as it was linked.
  String name;                // The symbol's name without its version, or empty text until one is found.
};

class ElfImage {
 public:
  struct Segment {
    std::uint32_t type, flags;
    std::uint64_t offset, address, physical_address, file_size, memory_size, alignment;
  };

  enum class Table : std::uint8_t { kAllSymbols = 2, kExportedSymbols = 11 };

  // If there is no ELF image at `origin`, the image has no segments and no sections.
  ElfImage(Bytes& bytes, std::uint64_t origin) noexcept : bytes_(bytes), origin_(origin) {
    if (!bytes.get(origin, header_) || std::memcmp(header_.magic, "\177ELF\2\1", 6) != 0) header_ = {};
  }

  // Finds what the loader added to the linked addresses, given that it mapped code from `file_offset` at `address`.
  bool find_bias(std::uint64_t address, std::uint64_t file_offset, std::uint64_t& bias) noexcept {
    constexpr std::uint32_t kLoad = 1;
    constexpr std::uint32_t kExecutable = 1;
    Segment segment{};
    for (std::size_t i = 0; get_segment(i, segment); ++i) {
      if (segment.type != kLoad || (segment.flags & kExecutable) == 0) continue;
      if (file_offset >= segment.offset + segment.file_size) continue;
      bias = address - file_offset + segment.offset - segment.address;
      return true;
    }
    return false;
  }

  // Returns the linked address of .eh_frame_hdr, or 0.
  std::uint64_t unwind_table() noexcept {
    constexpr std::uint32_t kEhFrame = 0x6474e550;
    Segment segment{};
    for (std::size_t i = 0; get_segment(i, segment); ++i) {
      if (segment.type == kEhFrame) return segment.address;
    }
    return 0;
  }

  // Returns the build id in hexadecimal, or empty text. This function reads an image in memory, and the next reads a
  // file.
  String loaded_build_id(std::uint64_t bias) {
    constexpr std::uint32_t kNotes = 4;
    String id;
    Segment segment{};
    for (std::size_t i = 0; id.empty() && get_segment(i, segment); ++i) {
      if (segment.type == kNotes) id = build_id_in(bias + segment.address, segment.file_size);
    }
    return id;
  }

  String stored_build_id() {
    Section notes{};
    return find_section(".note.gnu.build-id", notes) ? build_id_in(notes.offset, notes.size) : String();
  }

  // Returns the name that objcopy --add-gnu-debuglink left for the separate debug file, or empty text.
  String debug_link() {
    Section link{};
    return find_section(".gnu_debuglink", link) ? text_at(link, 0) : String();
  }

  // `queries` must be sorted by address. Returns false if the file has no such table.
  bool name_functions(Table type, Vector<SymbolQuery>& queries) {
    Section table{};
    Section names{};
    for (std::size_t i = 0; get_section(i, table); ++i) {
      if (table.type != index_of(type) || !get_section(table.link, names)) continue;
      // The table is read in pieces, because that of a large library has tens of megabytes.
      Symbol piece[256];
      std::size_t got = sizeof(piece);
      for (std::uint64_t done = 0; done < table.size && got == sizeof(piece); done += got) {
        got = bytes_.read(table.offset + done, piece, std::min<std::uint64_t>(sizeof(piece), table.size - done));
        for (std::size_t k = 0; k < got / sizeof(Symbol); ++k) offer(piece[k], names, queries);
      }
      return true;
    }
    return false;
  }

 private:
  struct Header {
    char magic[16];
    std::uint16_t type, machine;
    std::uint32_t version;
    std::uint64_t entry, segments, sections;
    std::uint32_t flags;
    std::uint16_t size, segment_size, segment_count, section_size, section_count, section_of_names;
  };
  struct Section {
    std::uint32_t name, type;
    std::uint64_t flags, address, offset, size;
    std::uint32_t link, info;
    std::uint64_t alignment, entry_size;
  };
  struct Symbol {
    std::uint32_t name;
    std::uint8_t info, visibility;
    std::uint16_t section;
    std::uint64_t address, size;
  };
  static_assert(sizeof(Header) == 64 && sizeof(Segment) == 56 && sizeof(Section) == 64 && sizeof(Symbol) == 24);

  bool get_segment(std::size_t i, Segment& segment) noexcept {
    return i < header_.segment_count && bytes_.get(origin_ + header_.segments + i * sizeof(segment), segment);
  }

  bool get_section(std::size_t i, Section& section) noexcept {
    return i < header_.section_count && bytes_.get(header_.sections + i * sizeof(section), section);
  }

  bool find_section(std::string_view name, Section& section) {
    Section names{};
    if (!get_section(header_.section_of_names, names)) return false;
    for (std::size_t i = 0; get_section(i, section); ++i) {
      if (text_at(names, section.name) == name) return true;
    }
    return false;
  }

  String text_at(const Section& texts, std::uint64_t offset) {
    char text[4096];
    if (offset >= texts.size) return {};
    const std::size_t room = std::min<std::uint64_t>(sizeof(text), texts.size - offset);
    const std::string_view read(text, bytes_.read(texts.offset + offset, text, room));
    return String(read.substr(0, read.find('\0')));
  }

  String build_id_in(std::uint64_t notes, std::uint64_t size) {
    // This word holds the note's type and its owner, "GNU".
    constexpr std::uint64_t kGnuBuildId = 0x00554e47'00000003;
    constexpr std::string_view kHex = "0123456789abcdef";
    const auto padded = [](std::uint64_t length) { return (length + 3) / 4 * 4; };
    String id;
    for (Cursor cursor(bytes_, notes);
         cursor.is_good() && cursor.position() - notes < std::min<std::uint64_t>(size, 4096);) {
      const std::uint64_t owner_size = cursor.fixed(4);
      const std::uint64_t content_size = cursor.fixed(4);
      const std::uint64_t next = cursor.position() + 4 + padded(owner_size) + padded(content_size);
      if (owner_size == 4 && content_size <= 64 && cursor.fixed(8) == kGnuBuildId) {
        for (std::uint64_t i = 0; i < content_size; ++i) {
          const std::uint64_t byte = cursor.fixed(1);
          id += {kHex[byte >> 4U], kHex[byte & 15U]};
        }
        break;
      }
      cursor.move_to(next);
    }
    return id;
  }

  void offer(const Symbol& symbol, const Section& names, Vector<SymbolQuery>& queries) {
    constexpr unsigned kFunction = 2;
    if ((symbol.info & 15U) != kFunction || symbol.section == 0) return;
    auto query = std::partition_point(queries.begin(), queries.end(),
                                      [&](const SymbolQuery& each) { return each.address < symbol.address; });
    String name;
    for (; query != queries.end() && query->address - symbol.address < std::max<std::uint64_t>(symbol.size, 1);
         ++query) {
      if (name.empty()) name = text_at(names, symbol.name);
      name.resize(std::min(name.size(), name.find('@')));
      if (!name.empty() && (query->name.empty() || obscurity(name) < obscurity(query->name))) query->name = name;
    }
  }

  // Ranks aliases, so that "read" is chosen over "__read" and "__GI___libc_read".
  static std::size_t obscurity(std::string_view name) noexcept {
    return std::min(name.find_first_not_of('_'), name.size()) * 100 + name.size();
  }

  Bytes& bytes_;
  std::uint64_t origin_;
  Header header_{};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::stacks
