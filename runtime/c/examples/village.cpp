// Plays a winter in the village. Usage: village PACK SAVE
#include <fief.h>

#include <iostream>
#include <memory>
#include <stdexcept>

static void check(FiefStatus status) {
  if (status != FIEF_STATUS_OK) throw std::runtime_error(fief_message());
}

struct Free {
  void operator()(const void *given) const { fief_free(given); }
};
template <class T> using Owned = std::unique_ptr<T, Free>;

// Calls a function whose last parameter is the place for what it gives.
template <class T, class Function, class... Args> Owned<T> make(Function function, Args... args) {
  T *given = nullptr;
  check(function(args..., &given));
  return Owned<T>(given);
}

// The poor glean most, and nobody does in the snow.
static bool gleanings(FiefCall *call, void *) noexcept {
  size_t rows;
  bool is_preview;
  const int64_t *bread, *month;
  int64_t *result;
  if (fief_call_about(call, &rows, &is_preview) || fief_call_read_ints(call, "bread", &bread) ||
      fief_call_read_ints(call, "month", &month) || fief_call_write_ints(call, nullptr, &result))
    return false;
  for (size_t row = 0; row < rows; row++) result[row] = month[row] <= 2 ? 0 : (60 - bread[row]) / 4;
  return true;
}

static void answer_choices(FiefWorld *world) {
  const FiefChoice *choices;
  size_t count;
  check(fief_choices(world, &choices, &count));
  Owned<const FiefChoice> owner(choices);
  for (const FiefChoice *choice = choices; choice != choices + count; choice++) {
    const FiefOption *taken = nullptr;
    for (size_t at = 0; at < choice->option_count && !taken; at++)
      if (!choice->options[at].closed) taken = &choice->options[at];
    if (!taken) continue;
    std::cout << choice->title << ": " << taken->label << '\n';
    check(fief_answer(world, choice->id, taken->name));
  }
}

static void print_bread(const FiefWorld *world) {
  const void *bread;
  const FiefEntity *houses;
  size_t count;
  check(fief_rows(world, "House", &houses, &count));
  Owned<const FiefEntity> owner(houses);
  check(fief_column(world, "House.bread", FIEF_CELL_U8, &bread, &count));
  for (size_t row = 0; row < count; row++)
    std::cout << make<const char>(fief_name, world, houses[row]).get() << " has "
              << int(static_cast<const uint8_t *>(bread)[row]) << " bread\n";
}

int main(int count, char **args) try {
  if (count != 3) throw std::runtime_error("usage: village PACK SAVE");
  auto host = make<FiefHost>(fief_host_new, false);
  check(fief_host_add(host.get(), FIEF_ROUTINE_KIND_FUNCTION, "gleanings(bread: int, month: int) -> int", nullptr,
                      gleanings, nullptr));
  FiefPack pack{args[1], nullptr};
  auto content = make<FiefContent>(fief_content_load, host.get(), &pack, size_t{1});
  auto world = make<FiefWorld>(fief_world_new, content.get(), nullptr);

  FiefEntity fold;
  check(fief_entity(world.get(), "House", "fold", &fold));
  check(fief_control(world.get(), fold, true));
  for (int day = 0; day < 182; day++) {
    check(fief_step(world.get()));
    answer_choices(world.get());
  }
  print_bread(world.get());

  check(fief_save(world.get(), args[2]));
  auto loaded = make<FiefWorld>(fief_world_open, content.get(), args[2], nullptr);
  uint64_t played, saved;
  check(fief_fingerprint(world.get(), &played));
  check(fief_fingerprint(loaded.get(), &saved));
  std::cout << (played == saved ? "The save holds the same world\n" : "The save differs\n");
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
