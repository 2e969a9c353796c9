/* Calls all of the library, rightly and wrongly. Usage: library PACK */
#include <fief.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) \
  ((condition) ? (void)0 : (printf("line %d: %s (%s)\n", __LINE__, #condition, fief_message()), exit(1)))
#define FAILS(status, call) EXPECT((call) == FIEF_STATUS_##status && *fief_message())
#define OK(call) EXPECT((call) == FIEF_STATUS_OK)
#define SAME(text, other) EXPECT(strcmp(text, other) == 0)

static FiefWorld *world;
static FiefCall *ended_call;
static FiefEntity nobody, york, hull;

static FiefValue value_of(FiefType kind, double number, const char *text) {
  FiefValue value;
  memset(&value, 0, sizeof value);
  value.kind = kind, value.number = number, value.integer = (int64_t)number, value.text = text;
  return value;
}

static FiefValue entity_value(FiefEntity entity) {
  FiefValue value = value_of(FIEF_TYPE_ENTITY, 0, NULL);
  value.entity = entity;
  return value;
}

static double gold_of(const FiefWorld *in, FiefEntity town) {
  FiefValue value;
  OK(fief_get(in, "Town.gold", town, &value));
  return value.number;
}

static bool cry(FiefCall *call, void *user) {
  const char *const *names;
  const double *nums;
  FiefDate date;
  ended_call = call;
  FAILS(UNDECLARED, fief_call_read_nums(call, "gold", &nums));
  FAILS(WRONG_TYPE, fief_call_read_nums(call, "name", &nums));
  FAILS(BUSY, fief_today(world, &date));
  EXPECT(user == &world);
  return !fief_call_read_texts(call, "name", &names) && !fief_call_result_texts(call, names);
}

static bool broken(FiefCall *call, void *user) {
  (void)user;
  fief_call_fail(call, "no scales");
  return false;
}

static bool ally_with_self(FiefCall *call, void *user) {
  const FiefEntity *towns;
  (void)user;
  return !fief_call_read_entities(call, "self", &towns) && !fief_call_write_entities(call, "ally", towns);
}

static FiefContent *load(const char *path) {
  const char *reads[] = {"self"}, *writes[] = {"ally"};
  FiefUses uses = {reads, 1, writes, 1, NULL, 0, NULL, NULL};
  FiefPack pack = {path, NULL}, missing = {"no such pack", NULL}, wrong = {"wrong", "table {"};
  FiefHost *host;
  FiefContent *content;
  FAILS(SCRIPT, fief_content_load(NULL, &pack, 1, &content));
  FAILS(FILE, fief_content_load(NULL, &missing, 1, &content));
  FAILS(SCRIPT, fief_content_load(NULL, &wrong, 1, &content));
  FAILS(BAD_ARGUMENT, fief_content_load(NULL, NULL, 1, &content));
  FAILS(BAD_ARGUMENT, fief_host_new(false, NULL));
  OK(fief_host_new(false, &host));
  FAILS(BAD_ARGUMENT, fief_host_add(host, 7, "cry()", NULL, cry, NULL));
  FAILS(BAD_ARGUMENT, fief_host_add(host, FIEF_ROUTINE_KIND_FUNCTION, "cry()", NULL, NULL, NULL));
  OK(fief_host_add(host, FIEF_ROUTINE_KIND_FUNCTION, "cry(name: text) -> text", NULL, cry, &world));
  OK(fief_host_add(host, FIEF_ROUTINE_KIND_FUNCTION, "broken(gold: num) -> num", NULL, broken, NULL));
  OK(fief_host_add(host, FIEF_ROUTINE_KIND_SYSTEM, "ally for Town", &uses, ally_with_self, NULL));
  OK(fief_content_load(host, &pack, 1, &content));
  OK(fief_free(host));
  FAILS(BAD_ARGUMENT, fief_free(host));
  FAILS(BAD_ARGUMENT, fief_content_load(host, &pack, 1, &content));
  return content;
}

static void cells(void) {
  const char *columns[] = {"name"}, *names[] = {"town"}, *types[] = {"Town"}, *fields[] = {"Town.gold"};
  FiefValue value, towns[3], arg;
  const FiefEntity *made, *links;
  const FiefEntry *entries;
  const FiefChanges *changes;
  const void *column;
  FiefEntity gone, road;
  FiefQuery *query;
  FiefWorld *copy;
  size_t count;
  towns[0] = value_of(FIEF_TYPE_TEXT, 0, "York");
  towns[1] = towns[2] = value_of(FIEF_TYPE_TEXT, 0, "Hull");
  OK(fief_spawn(world, "Town", columns, 1, towns, 3, &made));
  york = made[0], hull = made[1], gone = made[2];
  OK(fief_free(made));
  OK(fief_remove(world, gone));
  FAILS(STALE, fief_remove(world, gone));
  FAILS(STALE, fief_get(world, "Town.gold", gone, &value));
  gone.table = 99;
  FAILS(BAD_ARGUMENT, fief_get(world, "Town.gold", gone, &value));
  gone.table = york.table, gone.id = ~(uint64_t)0;
  FAILS(STALE, fief_get(world, "Town.gold", gone, &value));
  FAILS(UNKNOWN_NAME, fief_get(world, "Town.silver", york, &value));
  FAILS(BAD_ARGUMENT, fief_get(world, "Town.\xff", york, &value));
  FAILS(BAD_ARGUMENT, fief_get(world, NULL, york, &value));
  FAILS(BAD_ARGUMENT, fief_get(world, "Town.gold", york, NULL));
  FAILS(BAD_ARGUMENT, fief_set(world, "Town.gold", york, value_of(FIEF_TYPE_NONE, 0, NULL)));
  FAILS(BAD_ARGUMENT, fief_set(world, "Town.name", york, value_of(FIEF_TYPE_TEXT, 0, NULL)));
  FAILS(WRONG_TYPE, fief_set(world, "Town.gold", york, towns[0]));
  FAILS(WRONG_TYPE, fief_column(world, "Town.gold", FIEF_CELL_U8, &column, &count));
  FAILS(BAD_ARGUMENT, fief_column(world, "Town.gold", 8, &column, &count));

  OK(fief_world_clone(world, false, &copy));
  OK(fief_set(world, "Town.gold", york, value_of(FIEF_TYPE_NUM, 99, NULL)));
  OK(fief_changes_since(world, copy, fields, 1, &changes));
  EXPECT(changes->written_count == 1 && changes->written[0].amount == 89);
  OK(fief_step(world));
  OK(fief_world_refresh(copy, world, false));
  FAILS(BUSY, fief_world_refresh(copy, copy, false));
  OK(fief_column(copy, "Town.gold", FIEF_CELL_F64, &column, &count));
  EXPECT(count >= 2 && ((const double *)column)[0] == 100);
  OK(fief_links(world, "Town.ally", &links, &count));
  EXPECT(links[0].id == york.id);

  OK(fief_get(world, "motto", nobody, &value));
  SAME(value.text, "K\xc3\xb6ln \xc3\xbc" "ber alles");
  OK(fief_free(value.text));
  OK(fief_set_entry(world, "Town.stock", york, value_of(FIEF_TYPE_TEXT, 0, "wool"), value_of(FIEF_TYPE_INT, 3, NULL)));
  OK(fief_entries(world, "Town.stock", york, &entries, &count));
  EXPECT(count == 1 && entries[0].value.integer == 3);
  OK(fief_eval(world, "spawn Road { from: Town[0], to: Town[1] }"));
  OK(fief_pair(world, "Road", hull, york, &road));
  EXPECT(road.id != 0);
  FAILS(SCRIPT, fief_prepare(world, names, types, 1, "town.silver", &query));
  OK(fief_prepare(world, names, types, 1, "2 * town.gold", &query));
  arg = entity_value(york);
  OK(fief_ask(copy, query, &arg, 1, &value));
  EXPECT(value.kind == FIEF_TYPE_NUM && value.number == 200);
  EXPECT(fief_ask(world, query, NULL, 0, &value) != FIEF_STATUS_OK);
  FAILS(BAD_ARGUMENT, fief_step((FiefWorld *)query));
  OK(fief_free(query) || fief_free(entries) || fief_free(links) || fief_free(changes) || fief_free(copy));
  FAILS(BAD_ARGUMENT, fief_ask(world, query, &arg, 1, &value));
  FAILS(BAD_ARGUMENT, fief_step(copy));
  FAILS(BAD_ARGUMENT, fief_free(&count));
}

static void events(void) {
  FiefNamed fee = {"fee", value_of(FIEF_TYPE_NUM, 30, NULL)};
  FiefFiring fair = {"fair", york, &fee, 1}, gift = {"gift", york, NULL, 1};
  const FiefChoice *choices;
  const FiefPreview *preview;
  const FiefCandidate *candidates;
  const FiefDecision *decision;
  const FiefExplanation *why;
  const FiefLine *lines;
  const FiefFault *faults;
  size_t count;
  bool is_preview;
  OK(fief_control(world, york, true) || fief_fire(world, fair) || fief_choices(world, &choices, &count));
  EXPECT(count == 1 && choices->option_count == 2 && choices->asked.id == york.id);
  SAME(choices->title, "A fair in York");
  SAME(choices->clauses[0].value.text, "fair.png");
  OK(fief_preview_choice(world, choices->id, &preview));
  EXPECT(preview->part_count >= 2 && gold_of(world, york) == 100);
  FAILS(UNKNOWN_NAME, fief_answer(world, choices->id, "burn"));
  OK(fief_answer(world, choices->id, "hold"));
  FAILS(STALE, fief_answer(world, choices->id, "hold"));
  OK(fief_free(choices) || fief_free(preview) || fief_take_output(world, &lines, &count));
  EXPECT(count == 1 && gold_of(world, york) == 70);
  SAME(lines->text, "York");
  FAILS(BAD_ARGUMENT, fief_call_about(ended_call, &count, &is_preview));
  OK(fief_fire(world, fair) || fief_choices(world, &choices, &count) || fief_answer(world, choices->id, "skip"));
  OK(fief_take_faults(world, &faults, &count));
  EXPECT(count == 1 && strstr(faults->message, "no scales"));

  FAILS(BAD_ARGUMENT, fief_fire(world, gift));
  OK(fief_candidates(world, "gift", york, &candidates, &count));
  EXPECT(count == 1 && !candidates->closed);
  gift.args = candidates->targets;
  OK(fief_decision(world, gift, &decision, &count) || fief_why(world, gift, &why));
  SAME(decision->title, "A gift for Hull");
  EXPECT(decision->condition_count >= 1 && why->value.integer == 1);
  OK(fief_free(why) || fief_free(decision) || fief_free(candidates) || fief_free(faults) || fief_free(lines));
  OK(fief_free(choices));
}

static void lockstep(const FiefContent *content) {
  const uint8_t *save, *command, *replay, *blob;
  size_t length, command_length;
  uint64_t ours, theirs;
  FiefWorld *peer, *replayed;
  OK(fief_set_blob(world, "camera", (const uint8_t *)"xy", 2) || fief_save_bytes(world, &save, &length));
  FAILS(DAMAGED, fief_world_load(content, save, length / 2, NULL, &peer));
  FAILS(FILE, fief_world_open(content, "no such save", NULL, &peer));
  OK(fief_world_load(content, save, length, NULL, &peer) || fief_blob(peer, "camera", &blob, &length));
  EXPECT(length == 2 && blob[1] == 'y');
  FAILS(REFUSED, fief_replay(world, &replay, &length));
  OK(fief_record(world));
  OK(fief_command_set(peer, "Town.gold", hull, value_of(FIEF_TYPE_NUM, 7, NULL), &command, &command_length));
  FAILS(DAMAGED, fief_apply(world, command, command_length - 1));
  OK(fief_apply(world, command, command_length) || fief_apply(peer, command, command_length));
  OK(fief_step(world) || fief_step(peer) || fief_replay(world, &replay, &length));
  FAILS(DAMAGED, fief_replay_play(content, replay, length - 1, NULL, &replayed));
  OK(fief_replay_play(content, replay, length, NULL, &replayed));
  OK(fief_fingerprint(replayed, &ours) || fief_fingerprint(peer, &theirs));
  EXPECT(ours == theirs && gold_of(replayed, hull) == 8);
  OK(fief_free(save) || fief_free(command) || fief_free(replay) || fief_free(blob));
  OK(fief_free(peer) || fief_free(replayed));
}

int main(int count, char **args) {
  FiefContent *content = load(args[count - 1]);
  FAILS(BAD_ARGUMENT, fief_world_new(NULL, NULL, &world));
  FAILS(BAD_ARGUMENT, fief_step(NULL));
  OK(fief_world_new(content, NULL, &world));
  cells();
  events();
  lockstep(content);
  /* A world keeps what it needs of its content. */
  OK(fief_free(content) || fief_step(world) || fief_free(world) || fief_free(NULL));
  FAILS(BAD_ARGUMENT, fief_free(world));
  FAILS(BAD_ARGUMENT, fief_stop(world));
  return 0;
}
