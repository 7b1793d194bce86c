#pragma once

#include "config/schema.h"

namespace dspk {

/// What a stage sees beyond the ends of its input. The order is that of cl/window.cl.
enum class Edge { zeros, odd, reflect, nearest };
NLOHMANN_JSON_SERIALIZE_ENUM(Edge, {{Edge::zeros, "zeros"},
                                    {Edge::odd, "odd"},
                                    {Edge::reflect, "reflect"},
                                    {Edge::nearest, "nearest"}})

inline Key edge_key() {
  return {"edge", type::choice({"zeros", "odd", "reflect", "nearest"}),
          "What lies beyond the file's ends. SciPy calls these `constant`, `antireflect`, `symmetric` and "
          "`edge`.",
          "zeros"};
}

}  // namespace dspk
