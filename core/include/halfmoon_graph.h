/* Graph data sets. Part of halfmoon.h. */

enum { HM_MAX_GRAPH_NODES = 65535 }; /* in one graph, so that its pairs of nodes fit 32 bits */

/* B graphs in compressed sparse rows. Their N nodes are numbered from 1, graph after graph, and an
 * edge is an arc in each direction. */
typedef struct {
  hm_tensor *nodes;      /* [N, F] f32 */
  hm_tensor *starts;     /* [B + 1] i32: each graph's first node, then N + 1 */
  hm_tensor *offsets;    /* [N + 1] i32: each node's first arc, then E + 1 */
  hm_tensor *neighbours; /* [E] i32: the node that each arc leads to, in the same graph */
} hm_graphs;

/* Labels are replaced by their ranks, from 1, among the values in their column. */
typedef struct {
  hm_graphs graphs;   /* a node's row holds its labels, then its attributes */
  int label_columns;  /* how many labels that is */
  hm_tensor *labels;  /* [B] i32, 0 for none */
  hm_tensor *classes; /* [K] i32, the graph labels as written */
  int self_loops;     /* that were left out */
  int repeats;        /* arcs listed more than once */
  int one_way;        /* edges listed in one direction only */
} hm_graph_set;

/* A set in the TU format, from a folder or an archive. `encoding` may be NULL. */
bool hm_graph_set_read(const char *path, const char *encoding, hm_graph_set *set);

typedef enum {
  HM_NODE_DROP,
  HM_SUBGRAPH,
  HM_EDGE_PERT,
  HM_ATTR_MASK,
  HM_ANY_GRAPH_VIEW /* one of those, drawn for each graph */
} hm_graph_view_kind;

typedef struct {
  hm_graph_view_kind kind;
  double strength;               /* from 0, which changes nothing, to 1 */
  double key, step, draw, first; /* as for a random op; `first` counts graphs */
} hm_graph_view;

/* Whether the tensors have the types, shapes and values that hm_graphs describes. */
bool hm_graphs_check(const hm_graphs *graphs);
/* A view of each of the graphs at `index`. */
bool hm_graphs_view(const hm_graphs *graphs, hm_tensor *index, const hm_graph_view *view,
                    hm_graphs *result);
/* The graphs without the nodes whose entry in `mask` [N] is 0. */
bool hm_graphs_keep(const hm_graphs *graphs, hm_tensor *mask, hm_graphs *result);

/* The K different rows of a matrix, in order of first appearance. */
typedef struct {
  hm_tensor *firsts; /* [K] i32: where each first appears */
  hm_tensor *codes;  /* [N] i32: which of them each row is */
} hm_distinct;

/* Leaves the tensors NULL if K passes `most`, and for a matrix that is empty or not on the CPU. */
bool hm_distinct_rows(hm_tensor *x, int most, hm_distinct *result);
