// Small structs and wide vectors in signatures. With CALLER this is one side of the calls, and without it the other.

typedef int Wide __attribute__((vector_size(128)));
typedef short Narrow __attribute__((vector_size(16)));
typedef struct { unsigned char r, g, b; } Colour;
typedef struct { float x, y, z; } Point;
typedef struct { unsigned least; float mean; } Summary;
typedef struct { unsigned counts[100]; } Table;
typedef struct { char letters[9]; } Name;
typedef struct { short parts[5]; } Version;

Wide blend(Wide a, Narrow weights, Wide b);
Colour brighten(Colour colour, signed char by);
Point cross(Point a, Point b);
Summary summarize(const unsigned short *items, int count);
Table shifted(Table table, int by);
Wide called_back(Wide a, Colour colour);
void spell(char *out, Name first, Name last, Version old, Version new, Name other, Table table);

#ifdef CALLER
Wide called_back(Wide a, Colour colour) { return a ^ colour.b; }

void kernel(char *out, char *a, char *b, int n) {
  *(Wide *)out = blend(*(Wide *)a, *(Narrow *)b, *(Wide *)b);
  *(Colour *)(out + 128) = brighten(*(Colour *)a, *b);
  const signed char *small = (signed char *)a;
  *(Point *)(out + 132) = cross((Point){small[0], small[1], small[2]}, (Point){small[3], small[4], small[5]});
  *(Summary *)(out + 144) = summarize((unsigned short *)a, n >> 8);
  *(Table *)(out + 256) = shifted(*(Table *)b, n >> 8 & 31);
  spell(out + 160, *(Name *)a, *(Name *)b, ((Version *)a)[1], ((Version *)b)[1], ((Name *)a)[3], *(Table *)a);
}
#else
Wide blend(Wide a, Narrow weights, Wide b) { return (called_back(a > b, (Colour){1, 2, weights[3]}) & a) | b >> 3; }
Colour brighten(Colour c, signed char by) { return (Colour){c.r + by, c.g / 3, c.b - by}; }
Point cross(Point a, Point b) { return (Point){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }

Summary summarize(const unsigned short *items, int count) {
  unsigned least = -1, sum = 0;
  for (int i = 0; i < count; i++) least = items[i] < least ? items[i] : least, sum += items[i];
  return (Summary){least, sum / 256.0f};
}

Table shifted(Table table, int by) {
  for (int i = 0; i < 100; i++) table.counts[i] = table.counts[i] >> by | 1;
  return table;
}

void spell(char *out, Name first, Name last, Version old, Version new, Name other, Table table) {
  ((Name *)out)[0] = first, ((Name *)out)[1] = last, ((Name *)out)[2] = other;
  ((Version *)out)[3] = old, ((Version *)out)[4] = new;
  out[50] = table.counts[0];
}
#endif
