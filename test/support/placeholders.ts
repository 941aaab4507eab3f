import { withBlocksSpelledOut } from '../../src/sources/hidden-blocks.js';

function* hidings(value, path) {
  if (path !== '') yield [path, '${VAR}'];
  if (typeof value !== 'object' || value === null) return;
  for (const [name, item] of Object.entries(value)) {
    if (path === '' && ['apiVersion', 'kind'].includes(name)) continue;
    for (const [where, hidden] of hidings(item, `${path}.${name}`)) {
      yield [where, Array.isArray(value) ? value.with(Number(name), hidden) : { ...value, [name]: hidden }];
    }
  }
}

/** Every copy of the object, as read from a file, in which one scalar, list or mapping is a placeholder, with its path. */
export function* hidingOne(object) {
  for (const [path, hidden] of hidings(object, '')) yield [path, withBlocksSpelledOut(hidden)];
}
