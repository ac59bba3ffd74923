/* A calculator language with closures, whose interpreter never frees anything.
 *
 *   cc interpreter.c $(pkg-config --cflags --libs gcmalloc) -o interpreter
 *   ./interpreter '@ \x + x x 21'
 *
 * Expressions are prefix: a number, a one-letter variable, + A B, - A B, < A B, ? TEST THEN ELSE,
 * \x BODY (a function) and @ FUNCTION ARGUMENT. */
#include <ctype.h>
#include <gcmalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Node {
  char op; /* '#' for a number. */
  long number;
  const struct Node* operands[3];
} Node;

typedef struct Value {
  long number;
  const Node* function;
  const struct Scope* scope;
} Value;

typedef struct Scope {
  long name;
  const Value* value;
  const struct Scope* outer;
} Scope;

static void* require(const void* pointer, const char* complaint) {
  if (pointer != NULL) return (void*)pointer;
  fprintf(stderr, "interpreter: %s\n", complaint);
  exit(1);
}

#define NEW(Type, ...) \
  memcpy(require(malloc(sizeof(Type)), "out of memory"), &(Type){__VA_ARGS__}, sizeof(Type))

static const Node* parse(char** text) {
  *text += strspn(*text, " \n");
  if (isdigit((unsigned char)**text))
    return NEW(Node, .op = '#', .number = strtol(*text, text, 10));
  require(**text != '\0' ? *text : NULL, "the program ends too soon");
  Node* node = NEW(Node, .op = *(*text)++);
  if (node->op == '\\' && **text != '\0') node->number = (unsigned char)*(*text)++;
  const int count = node->op == '?' ? 3 : node->op == '\\' ? 1 : strchr("+-<@", node->op) ? 2 : 0;
  for (int index = 0; index < count; ++index) node->operands[index] = parse(text);
  return node;
}

static const Value* evaluate(const Node* node, const Scope* scope) {
  if (node->op == '#') return NEW(Value, .number = node->number);
  if (node->op == '\\') return NEW(Value, .function = node, .scope = scope);
  if (node->operands[0] == NULL) {
    while (((const Scope*)require(scope, "unknown variable"))->name != node->op)
      scope = scope->outer;
    return scope->value;
  }
  const Value* left = evaluate(node->operands[0], scope);
  if (node->op == '?') return evaluate(node->operands[left->number != 0 ? 1 : 2], scope);
  const Value* right = evaluate(node->operands[1], scope);
  if (node->op == '+') return NEW(Value, .number = left->number + right->number);
  if (node->op == '-') return NEW(Value, .number = left->number - right->number);
  if (node->op == '<') return NEW(Value, .number = left->number < right->number);
  const Node* function = require(left->function, "not a function");
  return evaluate(function->operands[0], NEW(Scope, function->number, right, left->scope));
}

int main(int argc, char** argv) {
  char fibonacci[] = "@ @ \\f @ f f \\f \\n ? < n 2 n + @ @ f f - n 1 @ @ f f - n 2 30";
  char* text = argc > 1 ? argv[1] : fibonacci;
  printf("%ld\n", evaluate(parse(&text), NULL)->number);
  const gcm_stats stats = gcm_get_stats();
  fprintf(stderr, "%lu MiB reclaimed, in a heap of %lu MiB\n", stats.reclaimed_bytes >> 20,
          stats.heap_bytes >> 20);
  return 0;
}
