// Finds the price at which a town's bread is just sold out. To build it with Debian's clang and lld:
//
//   clang --target=wasm32 -O2 -nostdlib -Wl,--no-entry,--strip-all market.c -o market.wasm

#define EXPORT(name) __attribute__((export_name(#name))) name

// Fief asks for 8 KiB for the result and for each argument.
static _Alignas(16) char room[64 * 1024];

void *EXPORT(fief_buffer)(int bytes) {
  if (bytes > (int)sizeof room) __builtin_trap();
  return room;
}

// The rations that so many people buy. The poor cut down first.
static double demand(double people, double wage, double price) {
  return people * 1.3 * wage / (wage + 0.3 * price);
}

void EXPORT(clearing_price)(int rows, double *price, const double *food, const double *farmers,
                            const double *farm_wage, const double *townsfolk, const double *craft_wage) {
  for (int row = 0; row < rows; row++) {
    double low = 0.25, high = 5;
    while (high - low > 1e-6) {
      double tried = (low + high) / 2;
      // Dear bread brings hoards to market.
      double supply = food[row] * (0.8 + 0.2 * __builtin_sqrt(tried));
      if (demand(farmers[row], farm_wage[row], tried) + demand(townsfolk[row], craft_wage[row], tried) > supply)
        low = tried;
      else
        high = tried;
    }
    price[row] = (low + high) / 2;
  }
}
