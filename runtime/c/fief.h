/* Fief for C, C++ and C#. Generated from runtime/c/src; docs/embedding.md explains it.
 *
 * Each call gives a status. If that is not FIEF_STATUS_OK, fief_message says why, and no result is written.
 * Texts are UTF-8 and end with a zero. No pointer that you pass is kept, but for a routine's `user`.
 * Each handle, array and text that a call gives is yours until fief_free, unless it is said to be borrowed.
 * What an array points to goes with it. */

#ifndef FIEF_H
#define FIEF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum FiefStatus {
  FIEF_STATUS_OK,
  // A null, bad UTF-8, a number that is no member of its enum, or a handle that is freed or of another kind.
  FIEF_STATUS_BAD_ARGUMENT,
  // Another thread, or a call further out, is using the world.
  FIEF_STATUS_BUSY,
  FIEF_STATUS_UNKNOWN_NAME,
  FIEF_STATUS_WRONG_TYPE,
  // The entity has been removed, or the choice has been answered.
  FIEF_STATUS_STALE,
  FIEF_STATUS_OTHER_WORLD,
  // The world's rules do not allow it.
  FIEF_STATUS_REFUSED,
  // A routine has asked for what it has not declared.
  FIEF_STATUS_UNDECLARED,
  // Packs or code have a mistake, or code has met a fault.
  FIEF_STATUS_SCRIPT,
  FIEF_STATUS_FILE,
  FIEF_STATUS_DAMAGED,
  // A save, a command or a replay does not fit these packs.
  FIEF_STATUS_OTHER_CONTENT,
  // A replay has come to another world than was recorded.
  FIEF_STATUS_DIVERGED,
  // A fault of Fief's own.
  FIEF_STATUS_PANIC,
} FiefStatus;

typedef enum FiefExplanationKind {
  FIEF_EXPLANATION_KIND_EVENT,
  FIEF_EXPLANATION_KIND_CONDITION,
  FIEF_EXPLANATION_KIND_FACTOR,
  FIEF_EXPLANATION_KIND_VALUE,
  // What one member adds to a sum.
  FIEF_EXPLANATION_KIND_MEMBER,
  FIEF_EXPLANATION_KIND_OTHER_MEMBERS,
} FiefExplanationKind;

// Each says which fields of a `FiefPreview` it uses.
typedef enum FiefPreviewKind {
  FIEF_PREVIEW_KIND_EVENT,
  // `words`: why it cannot run.
  FIEF_PREVIEW_KIND_REFUSED,
  // `words`: a line of its title or text.
  FIEF_PREVIEW_KIND_STORY,
  // `name`, `words`, `odds` and `closed`.
  FIEF_PREVIEW_KIND_OPTION,
  // `odds`.
  FIEF_PREVIEW_KIND_OUTCOME,
  // `changes`.
  FIEF_PREVIEW_KIND_CHANGES,
  // `name`: the table. `cells`, and `date` if it runs out.
  FIEF_PREVIEW_KIND_SPAWN,
  // `entity`.
  FIEF_PREVIEW_KIND_REMOVAL,
  // `name`: the event. `entity`, and `date` if it is for later.
  FIEF_PREVIEW_KIND_FIRE,
  // `words`.
  FIEF_PREVIEW_KIND_TOLD,
  // `words`.
  FIEF_PREVIEW_KIND_LOG,
  FIEF_PREVIEW_KIND_OTHER,
} FiefPreviewKind;

typedef enum FiefType {
  // There is no value, or it is not known.
  FIEF_TYPE_NONE,
  FIEF_TYPE_INT,
  FIEF_TYPE_NUM,
  FIEF_TYPE_FLAG,
  FIEF_TYPE_DATE,
  // Also an enum's member, by its name.
  FIEF_TYPE_TEXT,
  FIEF_TYPE_ENTITY,
} FiefType;

// How a column lies in memory. A num is `F64`, an int `I64` and a flag `U8`. An int with a range, and an enum, are the
// first of the others that holds them.
typedef enum FiefCell {
  FIEF_CELL_F64,
  FIEF_CELL_I64,
  FIEF_CELL_U8,
  FIEF_CELL_I8,
  FIEF_CELL_U16,
  FIEF_CELL_I16,
  FIEF_CELL_U32,
  FIEF_CELL_I32,
} FiefCell;

typedef enum FiefRoutineKind {
  FIEF_ROUTINE_KIND_FUNCTION,
  FIEF_ROUTINE_KIND_EFFECT,
  FIEF_ROUTINE_KIND_SYSTEM,
} FiefRoutineKind;

// A batch of rows. It and all that it gives are borrowed until the routine returns, and only on its thread.
typedef struct FiefCall FiefCall;

typedef struct FiefContent FiefContent;

typedef struct FiefHost FiefHost;

typedef struct FiefQuery FiefQuery;

// Any number of threads may use it through a const pointer, or else one through any.
typedef struct FiefWorld FiefWorld;

// With the id 0 it is nobody, or where an owner is asked for, the world. The id survives a save and load.
typedef struct FiefEntity {
  uint64_t id;
  uint32_t table;
} FiefEntity;

// With the month 0 it is no date.
typedef struct FiefDate {
  int16_t year;
  uint8_t month;
  uint8_t day;
} FiefDate;

// Only the field for its kind counts. A flag is 0 or 1 in `integer`.
typedef struct FiefValue {
  // A `FiefType`.
  uint32_t kind;
  struct FiefDate date;
  int64_t integer;
  double number;
  const char *text;
  struct FiefEntity entity;
} FiefValue;

// A member of a collection or a list has the value true.
typedef struct FiefEntry {
  struct FiefValue key;
  struct FiefValue value;
} FiefEntry;

// A list's member is a key, whose values are flags. A value that a preview must not show is none.
typedef struct FiefChange {
  struct FiefEntity entity;
  const char *field;
  struct FiefValue key;
  struct FiefValue before;
  struct FiefValue after;
  // What a number gains, or NaN.
  double amount;
  struct FiefDate until;
} FiefChange;

typedef struct FiefChanges {
  const struct FiefEntity *spawned;
  size_t spawned_count;
  const struct FiefEntity *removed;
  size_t removed_count;
  const struct FiefChange *written;
  size_t written_count;
} FiefChanges;

// An argument, a target, a cell or a clause.
typedef struct FiefNamed {
  const char *name;
  struct FiefValue value;
} FiefNamed;

// An event, with who it is for and its arguments.
typedef struct FiefFiring {
  const char *event;
  struct FiefEntity on;
  const struct FiefNamed *args;
  size_t arg_count;
} FiefFiring;

// A value or a condition, with all that it was worked out from.
typedef struct FiefExplanation {
  enum FiefExplanationKind kind;
  // A piece of the script, or a name.
  const char *label;
  // A flag for an event, a condition or a factor. None if it was not reached.
  struct FiefValue value;
  // Who a member is.
  struct FiefValue member;
  // Why it fails, or null.
  const char *reason;
  const struct FiefExplanation *parts;
  size_t part_count;
} FiefExplanation;

typedef struct FiefOption {
  // For `fief_answer`.
  const char *name;
  const char *label;
  // Why it cannot be taken, or null.
  const char *closed;
  const struct FiefNamed *clauses;
  size_t clause_count;
  const struct FiefExplanation *conditions;
  size_t condition_count;
} FiefOption;

typedef struct FiefChoice {
  // It survives a save and load.
  uint64_t id;
  const char *event;
  const char *title;
  const char *text;
  struct FiefEntity subject;
  struct FiefEntity asked;
  struct FiefDate timeout;
  const struct FiefNamed *clauses;
  size_t clause_count;
  const struct FiefOption *options;
  size_t option_count;
} FiefChoice;

// A line of what `preview` prints, with its meaning and the lines below it.
typedef struct FiefPreview {
  enum FiefPreviewKind kind;
  struct FiefDate date;
  // The whole line.
  const char *text;
  const char *name;
  const char *words;
  const char *closed;
  // From 0 to 1, or NaN.
  double odds;
  struct FiefEntity entity;
  const struct FiefChange *changes;
  size_t change_count;
  const struct FiefNamed *cells;
  size_t cell_count;
  const struct FiefPreview *parts;
  size_t part_count;
} FiefPreview;

// One with targets has its words and conditions only from `fief_decision`.
typedef struct FiefDecision {
  const char *name;
  const char *title;
  const char *text;
  // Why it cannot be taken, or null.
  const char *closed;
  // The day on which its cooldown ends.
  struct FiefDate cooldown;
  size_t target_count;
  const struct FiefNamed *clauses;
  size_t clause_count;
  const struct FiefExplanation *conditions;
  size_t condition_count;
} FiefDecision;

typedef struct FiefCandidate {
  // The arguments of a `FiefFiring`.
  const struct FiefNamed *targets;
  size_t target_count;
  // Why it cannot be taken, or null.
  const char *closed;
} FiefCandidate;

// What a routine reads and writes, each as a script would write it. Any part may be zero.
typedef struct FiefUses {
  const char *const *reads;
  size_t read_count;
  const char *const *writes;
  size_t write_count;
  const char *const *adds_to;
  size_t adds_to_count;
  const char *when;
  const char *stage;
} FiefUses;

// It gives false if it has failed, which drops its writes and is a fault. A function or system is called on many
// threads at once. No exception or `longjmp` may leave it.
typedef bool (*FiefRoutine)(struct FiefCall *call, void *user);

typedef struct FiefPack {
  // Its folder or file; or with a script, its name.
  const char *path;
  // Null, or all that it holds.
  const char *script;
} FiefPack;

// All zeros, like a null pointer to it, are the defaults.
typedef struct FiefSettings {
  uint64_t seed;
  // Such as `de`, or null.
  const char *language;
  bool has_seed;
  // Whether a save opens without what the packs no longer declare.
  bool drop_unknown;
  // Whether to generate no machine code.
  bool interpret;
} FiefSettings;

typedef struct FiefLine {
  const char *text;
  struct FiefDate date;
} FiefLine;

typedef struct FiefFault {
  // As `file:line`.
  const char *place;
  const char *message;
  uint64_t count;
  struct FiefDate date;
} FiefFault;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The entity with a key.
enum FiefStatus fief_entity(const struct FiefWorld *world, const char *table, const char *key, struct FiefEntity *out);

// What a player calls it, in the world's language.
enum FiefStatus fief_name(const struct FiefWorld *world, struct FiefEntity entity, const char **out);

// Who is in each row, in the order of `fief_column`. A hole is nobody.
enum FiefStatus fief_rows(const struct FiefWorld *world,
                          const char *table,
                          const struct FiefEntity **out,
                          size_t *count);

// A column of links, such as `Town.owner`, in the same order.
enum FiefStatus fief_links(const struct FiefWorld *world,
                           const char *field,
                           const struct FiefEntity **out,
                           size_t *count);

// `cell` is a `FiefCell`. The cells are borrowed until the world is next passed as a pointer that is not const.
enum FiefStatus fief_column(const struct FiefWorld *world,
                            const char *field,
                            uint32_t cell,
                            const void **out,
                            size_t *count);

// A cell or a variable, such as `Town.gold`. If it is a text, that is yours to free.
enum FiefStatus fief_get(const struct FiefWorld *world,
                         const char *field,
                         struct FiefEntity owner,
                         struct FiefValue *out);

enum FiefStatus fief_set(struct FiefWorld *world, const char *field, struct FiefEntity owner, struct FiefValue value);

// Those of a collection, a list or a map, such as `House.family`.
enum FiefStatus fief_entries(const struct FiefWorld *world,
                             const char *collection,
                             struct FiefEntity owner,
                             const struct FiefEntry **out,
                             size_t *count);

// For a list, the value is a flag: whether the key is to be a member.
enum FiefStatus fief_set_entry(struct FiefWorld *world,
                               const char *collection,
                               struct FiefEntity owner,
                               struct FiefValue key,
                               struct FiefValue value);

// A relation's row for two entities, or nobody.
enum FiefStatus fief_pair(const struct FiefWorld *world,
                          const char *relation,
                          struct FiefEntity from,
                          struct FiefEntity to,
                          struct FiefEntity *out);

// Spawns rows in a batch that settles once. `values` has each row's cells in turn. If a row is refused, those before it
// stand. `out` gets an entity for each row.
enum FiefStatus fief_spawn(struct FiefWorld *world,
                           const char *table,
                           const char *const *columns,
                           size_t column_count,
                           const struct FiefValue *values,
                           size_t rows,
                           const struct FiefEntity **out);

enum FiefStatus fief_remove(struct FiefWorld *world, struct FiefEntity entity);

// What has come and gone since a clone was made or refreshed, and how these fields have changed.
enum FiefStatus fief_changes_since(const struct FiefWorld *world,
                                   const struct FiefWorld *earlier,
                                   const char *const *fields,
                                   size_t count,
                                   const struct FiefChanges **out);

// Runs statements as a test would.
enum FiefStatus fief_eval(struct FiefWorld *world, const char *code);

// Compiles one expression, for all worlds of this one's content. Each parameter has a name and a type, such as `House`.
enum FiefStatus fief_prepare(const struct FiefWorld *world,
                             const char *const *names,
                             const char *const *types,
                             size_t count,
                             const char *code,
                             struct FiefQuery **out);

// If the answer is a text, that is yours to free.
enum FiefStatus fief_ask(const struct FiefWorld *world,
                         const struct FiefQuery *query,
                         const struct FiefValue *args,
                         size_t count,
                         struct FiefValue *out);

// The choices that a controlled entity is asked wait for an answer.
enum FiefStatus fief_control(struct FiefWorld *world, struct FiefEntity entity, bool is_controlled);

enum FiefStatus fief_fire(struct FiefWorld *world, struct FiefFiring firing);

// Those that wait, oldest first.
enum FiefStatus fief_choices(struct FiefWorld *world, const struct FiefChoice **out, size_t *count);

enum FiefStatus fief_answer(struct FiefWorld *world, uint64_t choice, const char *option);

// What the event and each option would change. Nothing does.
enum FiefStatus fief_preview(struct FiefWorld *world, struct FiefFiring firing, const struct FiefPreview **out);

enum FiefStatus fief_preview_choice(struct FiefWorld *world, uint64_t choice, const struct FiefPreview **out);

// Each clause of the event's head, down to the values.
enum FiefStatus fief_why(struct FiefWorld *world, struct FiefFiring firing, const struct FiefExplanation **out);

// An expression, with all that it is worked out from.
enum FiefStatus fief_why_value(struct FiefWorld *world, const char *code, const struct FiefExplanation **out);

// Those that are not hidden.
enum FiefStatus fief_decisions(struct FiefWorld *world,
                               struct FiefEntity of,
                               const struct FiefDecision **out,
                               size_t *count);

// One with its targets. There is none if it is hidden.
enum FiefStatus fief_decision(struct FiefWorld *world,
                              struct FiefFiring firing,
                              const struct FiefDecision **out,
                              size_t *count);

// Each combination of a decision's targets that is not hidden.
enum FiefStatus fief_candidates(struct FiefWorld *world,
                                const char *decision,
                                struct FiefEntity of,
                                const struct FiefCandidate **out,
                                size_t *count);

// With `stand_ins`, packs load even if it lacks their `extern` routines.
enum FiefStatus fief_host_new(bool stand_ins, struct FiefHost **out);

// `kind` is a `FiefRoutineKind`, and `header` is as a script would write it. `uses` may be null. `user` must last as
// long as any content or world that is made with this host.
enum FiefStatus fief_host_add(struct FiefHost *host,
                              uint32_t kind,
                              const char *header,
                              const struct FiefUses *uses,
                              FiefRoutine routine,
                              void *user);

// `host` may be null, and may be freed afterwards.
enum FiefStatus fief_content_load(const struct FiefHost *host,
                                  const struct FiefPack *packs,
                                  size_t count,
                                  struct FiefContent **out);

// A hash of all that affects play, for a lobby to compare.
enum FiefStatus fief_content_checksum(const struct FiefContent *content, uint64_t *out);

// Each array of the call has so many items. In a preview, an effect must do nothing outside the world.
enum FiefStatus fief_call_about(struct FiefCall *call, size_t *rows, bool *is_preview);

// Says what the fault is to say, if the routine then gives false.
enum FiefStatus fief_call_fail(struct FiefCall *call, const char *message);

// A parameter, or one of its `reads`.
enum FiefStatus fief_call_read_nums(struct FiefCall *call, const char *name, const double **out);

// Also flags, and the positions of an enum's members.
enum FiefStatus fief_call_read_ints(struct FiefCall *call, const char *name, const int64_t **out);

enum FiefStatus fief_call_read_texts(struct FiefCall *call, const char *name, const char *const **out);

enum FiefStatus fief_call_read_entities(struct FiefCall *call, const char *name, const struct FiefEntity **out);

// One of its `writes` or `adds_to`, or with a null name a function's result. Each is given once.
enum FiefStatus fief_call_write_nums(struct FiefCall *call, const char *name, double **out);

enum FiefStatus fief_call_write_ints(struct FiefCall *call, const char *name, int64_t **out);

// One for each row: nobody, or an entity that this call has read.
enum FiefStatus fief_call_write_entities(struct FiefCall *call, const char *name, const struct FiefEntity *links);

// A function's result, one for each row.
enum FiefStatus fief_call_result_texts(struct FiefCall *call, const char *const *results);

// Each `fief_command_` gives bytes for `fief_apply`, and changes nothing.
enum FiefStatus fief_command_fire(const struct FiefWorld *world,
                                  struct FiefFiring firing,
                                  const uint8_t **out,
                                  size_t *length);

enum FiefStatus fief_command_answer(struct FiefWorld *world,
                                    uint64_t choice,
                                    const char *option,
                                    const uint8_t **out,
                                    size_t *length);

enum FiefStatus fief_command_control(const struct FiefWorld *world,
                                     struct FiefEntity entity,
                                     bool is_controlled,
                                     const uint8_t **out,
                                     size_t *length);

enum FiefStatus fief_command_set(const struct FiefWorld *world,
                                 const char *field,
                                 struct FiefEntity owner,
                                 struct FiefValue value,
                                 const uint8_t **out,
                                 size_t *length);

enum FiefStatus fief_command_eval(const struct FiefWorld *world, const char *code, const uint8_t **out, size_t *length);

enum FiefStatus fief_apply(struct FiefWorld *world, const uint8_t *command, size_t length);

// From now on, each day and each call that changes the world is kept for `fief_replay`.
enum FiefStatus fief_record(struct FiefWorld *world);

enum FiefStatus fief_replay(struct FiefWorld *world, const uint8_t **out, size_t *length);

// Gives the world at a replay's end, or names the first day that differs.
enum FiefStatus fief_replay_play(const struct FiefContent *content,
                                 const uint8_t *replay,
                                 size_t length,
                                 const struct FiefSettings *settings,
                                 struct FiefWorld **out);

// Frees a handle, an array or a text that a call gave. Null does nothing. A handle that is freed twice is always
// noticed, and an array unless its address has been given out again.
enum FiefStatus fief_free(const void *given);

// Why this thread's last failing call failed. It is borrowed until the next that does.
const char *fief_message(void);

enum FiefStatus fief_world_new(const struct FiefContent *content,
                               const struct FiefSettings *settings,
                               struct FiefWorld **out);

// From a save's file.
enum FiefStatus fief_world_open(const struct FiefContent *content,
                                const char *path,
                                const struct FiefSettings *settings,
                                struct FiefWorld **out);

// From a save's bytes.
enum FiefStatus fief_world_load(const struct FiefContent *content,
                                const uint8_t *bytes,
                                size_t length,
                                const struct FiefSettings *settings,
                                struct FiefWorld **out);

// In a copy for a preview, routines are told that nothing is real.
enum FiefStatus fief_world_clone(const struct FiefWorld *world, bool is_preview, struct FiefWorld **out);

// Brings a clone up to date, at a cost that follows what has changed.
enum FiefStatus fief_world_refresh(struct FiefWorld *copy, const struct FiefWorld *source, bool is_preview);

// Plays the next day.
enum FiefStatus fief_step(struct FiefWorld *world);

// From any thread, ends the call that the world is in. It is then half-played, and refuses to step or be saved.
enum FiefStatus fief_stop(const struct FiefWorld *world);

enum FiefStatus fief_today(const struct FiefWorld *world, struct FiefDate *out);

// A hash of all that the world holds, which is the same on any machine.
enum FiefStatus fief_fingerprint(struct FiefWorld *world, uint64_t *out);

enum FiefStatus fief_bytes_in_use(const struct FiefWorld *world, size_t *out);

// That of all that players read from now on. Null is the scripts' own.
enum FiefStatus fief_set_language(struct FiefWorld *world, const char *language);

// What scripts have logged since this was last called.
enum FiefStatus fief_take_output(struct FiefWorld *world, const struct FiefLine **out, size_t *count);

enum FiefStatus fief_take_faults(struct FiefWorld *world, const struct FiefFault **out, size_t *count);

// It replaces only a save or an empty file, and leaves that whole if it fails.
enum FiefStatus fief_save(const struct FiefWorld *world, const char *path);

enum FiefStatus fief_save_bytes(const struct FiefWorld *world, const uint8_t **out, size_t *length);

// Keeps the game's own data in the saves, outside the fingerprint. Null drops it.
enum FiefStatus fief_set_blob(struct FiefWorld *world, const char *name, const uint8_t *bytes, size_t length);

enum FiefStatus fief_blob(const struct FiefWorld *world, const char *name, const uint8_t **out, size_t *length);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FIEF_H */
