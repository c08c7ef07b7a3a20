/* The inline PTX that our passes write, as part of simulated_threads.c. A fragment's layout is the
   hardware's secret, so this one simply deals the elements out to the lanes in order. */

enum { SIDE = 16, AREA = SIDE * SIDE, MAX_COPIES = 256 };

/* A shared address is the low half of a pointer. All of a kernel's shared memory lies together,
   or in the dynamic part. */
static uintptr_t static_shared;

uint32_t shared_address(unsigned char *pointer) {
  if ((uintptr_t)(pointer - dynamic_shared_memory) >= sizeof dynamic_shared_memory) {
    static_shared = (uintptr_t)pointer;
  }
  return (uintptr_t)pointer;
}

static unsigned char *address_in(const char *space, uint64_t operand) {
  if (!strstr(space, ".shared")) return (unsigned char *)operand;
  uint32_t into_dynamic = operand - (uintptr_t)dynamic_shared_memory;
  if (into_dynamic < sizeof dynamic_shared_memory) return dynamic_shared_memory + into_dynamic;
  return (unsigned char *)static_shared + (int32_t)(operand - static_shared);
}

/* A copy is done as late as it may be, so that a missing wait shows. */
static struct Queue {
  struct Copy {
    void *to, *from;
    int size, group;
  } copies[MAX_COPIES];
  int count, commits;
} queues[MAX_THREADS];

static void copy_asynchronously(const char *text, const uint64_t *in) {
  struct Queue *queue = &queues[me];
  int number, kept = 0;
  if (strstr(text, "commit_group")) {
    queue->commits++;
  } else if (sscanf(text, "cp.async.wait_group %d", &number) == 1) {
    for (struct Copy *copy = queue->copies; copy < queue->copies + queue->count; copy++) {
      if (copy->group < queue->commits - number) memcpy(copy->to, copy->from, copy->size);
      else queue->copies[kept++] = *copy;
    }
    queue->count = kept;
  } else {
    struct Copy copy = {address_in(text, in[0]), (void *)in[1], atoi(strrchr(text, ' ')), queue->commits};
    faults += ((uintptr_t)copy.to | in[1]) % copy.size != 0 || queue->count == MAX_COPIES;
    queue->copies[queue->count++ % MAX_COPIES] = copy;
  }
}

static void move_fragment(const char *text, const uint64_t *in, unsigned char *out) {
  int size = strstr(text, "8 ") ? 1 : strstr(text, ".f16 ") ? 2 : 4, share = AREA / WARP;
  int stores = strstr(text, "store") != 0, words = share * size / 4;
  uint32_t stride = in[stores ? words + 1 : 1], held[8];
  unsigned char *start = address_in(text, in[0]);
  faults += (uintptr_t)start % 32 != 0 || stride * size % 16 != 0;
  nvvm_bar_warp_sync(-1);
  for (int word = 0; stores && word < words; word++) held[word] = in[1 + word];
  for (int each = 0; each < share; each++) {
    int row = (me % WARP * share + each) / SIDE, column = (me % WARP * share + each) % SIDE;
    unsigned char *element = start + size * (strstr(text, ".row") ? row * stride + column : column * stride + row);
    if (stores) memcpy(element, (char *)held + each * size, size);
    else memcpy(out + each * size, element, size);
  }
}

static void gather_factor(const uint64_t *registers, int is_int8, float *matrix) {
  int words = is_int8 ? 2 : 4;
  union { uint32_t words[AREA / 2]; _Float16 halves[AREA]; int8_t bytes[AREA]; } all;
  for (int word = 0; word < words; word++) {
    const uint32_t *received = exchange(-1, registers[word]);
    for (int lane = 0; lane < WARP; lane++) all.words[lane * words + word] = received[lane];
  }
  for (int at = 0; at < AREA; at++) matrix[at] = is_int8 ? all.bytes[at] : (float)all.halves[at];
}

static void multiply_fragments(const char *text, const uint64_t *in, void *out) {
  int is_int8 = strstr(text, ".s8") != 0, registers = is_int8 ? 2 : 8;
  float a[AREA], b[AREA];
  gather_factor(in, is_int8, a);
  gather_factor(in + registers, is_int8, b);
  faults += strstr(text, ".f16") != 0;
  for (int each = 0; each < AREA / WARP; each++) {
    int row = (me % WARP * 8 + each) / SIDE, column = (me % WARP * 8 + each) % SIDE;
    union { uint32_t bits; float number; } sum = {in[2 * registers + each]};
    for (int k = 0; k < SIDE; k++) {
      float product = a[row * SIDE + k] * b[k * SIDE + column];
      if (is_int8) sum.bits += (int)product;
      else sum.number += product;
    }
    ((uint32_t *)out)[each] = sum.bits;
  }
}

/* Of `wmma`, this has the shape 16x16x16, summed in 32 bits. */
void inline_ptx(const char *text, const uint64_t *in, void *out) {
  if (strstr(text, "cp.async")) return copy_asynchronously(text, in);
  faults += !strstr(text, "m16n16k16");
  strstr(text, "wmma.mma") ? multiply_fragments(text, in, out) : move_fragment(text, in, out);
}
