//===- Regression.cpp - A column fitted to the others ---------------------===//

#include "Regression.h"
#include "Errors.h"
#include "Files/Files.h"

using namespace llvm;

namespace kx {

static Expected<int64_t> findTarget(ArrayRef<std::string> names,
                                    StringRef target) {
  if (names.empty())
    return failure("--target needs a header that names each column");
  bool isExact = is_contained(names, target);
  auto matches = [&](StringRef name) {
    return isExact ? name == target : name.equals_insensitive(target);
  };
  int64_t found = count_if(names, matches);
  if (found == 0)
    return failure("no column is named '{0}'; the names are '{1}'", target,
                   join(names, "', '"));
  if (found > 1)
    return failure("{0} columns are named '{1}'", found, target);
  return find_if(names, matches) - names.begin();
}

static Expected<std::vector<Array>> split(Options &options) {
  Expected<Table> table = readTable(options.operands.front());
  if (!table)
    return table.takeError();
  Expected<int64_t> target = findTarget(table->names, options.target);
  if (!target)
    return target.takeError();
  std::vector<std::string> &names = options.coefficients = table->names;
  names.erase(names.begin() + *target);
  if (options.intercept)
    names.emplace_back("(intercept)");
  if (names.empty())
    return failure("there is no other column to fit '{0}' to", options.target);

  const Array &values = table->values;
  std::vector<Array> system;
  for (const Shape &shape :
       {Shape{values.getRows(), std::ssize(names)}, Shape{values.getRows()}}) {
    Expected<Array> array = Array::zeros(shape, values.getType());
    if (!array)
      return array.takeError();
    system.push_back(std::move(*array));
  }
  for (int64_t row = 0, next = 0; row < values.getRows(); ++row) {
    system[1].set(row, values.get(values.locate(0, row, *target)));
    for (int64_t column = 0; column < values.getColumns(); ++column)
      if (column != *target)
        system[0].set(next++, values.get(values.locate(0, row, column)));
    if (options.intercept)
      system[0].set(next++, 1);
  }
  return system;
}

Expected<std::vector<Array>> loadRegression(Options &options) {
  std::string path = options.operands.front();
  Expected<std::vector<Array>> system = split(options);
  if (!system)
    return failure("{0}: {1}", path, toString(system.takeError()));
  options.operands.push_back(path);
  return system;
}

} // namespace kx
