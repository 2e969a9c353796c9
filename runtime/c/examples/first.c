#include <fief.h>
#include <stdio.h>

int main(void) {
  FiefPack pack = {"towns", "table Town rows 3 { gold: num }\nrule tax for Town { gold += 1 }"};
  FiefContent *content;
  FiefWorld *world;
  const void *gold;
  size_t towns;
  if (fief_content_load(NULL, &pack, 1, &content) || fief_world_new(content, NULL, &world) || fief_step(world) ||
      fief_column(world, "Town.gold", FIEF_CELL_F64, &gold, &towns))
    return puts(fief_message()), 1;
  printf("%g\n", ((const double *)gold)[0]);
  return fief_free(world) || fief_free(content);
}
