/** Every copy of the value in which one scalar is a placeholder, each with that scalar's path. */
export function* hidingOne(value, path = '') {
  if (typeof value !== 'object' || value === null) return yield [path, '${VAR}'];
  for (const [name, item] of Object.entries(value)) {
    if (path === '' && ['apiVersion', 'kind'].includes(name)) continue;
    for (const [where, hidden] of hidingOne(item, `${path}.${name}`)) {
      yield [where, Array.isArray(value) ? value.with(Number(name), hidden) : { ...value, [name]: hidden }];
    }
  }
}
