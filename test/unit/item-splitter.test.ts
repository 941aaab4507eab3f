import fc from 'fast-check';
import t from 'tap';
import { POD } from '../../src/kube/kinds.js';
import { ItemSplitter } from '../../src/live/item-splitter.js';
import { maySkipManagedFields } from '../../src/live/managed-fields.js';
import { trimmer } from '../../src/state/trim.js';
import { defaultConfig } from '../support/state.js';

function split(text, size, skipsManagedFields = false) {
  const [bytes, splitter, items] = [Buffer.from(text), new ItemSplitter(skipsManagedFields), []];
  for (let start = 0; start < bytes.length; start += size) {
    items.push(...splitter.push(bytes.subarray(start, start + size)).map((item) => JSON.parse(item.toString())));
  }
  return { items, rest: splitter.end() };
}

t.test('any items come out whole, wherever the chunks end', async (t) => {
  const awkward = fc.string({ unit: fc.constantFrom('"', '\\', '{', '}', '[', ']', 'é', '😀', '\n') });
  const item = fc.dictionary(awkward, fc.oneof(awkward, fc.jsonValue()));
  const property = fc.property(fc.array(item), awkward, fc.integer({ min: 1, max: 40 }), (items, token, size) => {
    const metadata = { continue: token, nested: { list: [{}] } };
    const expected = { items, rest: { items: items.map(() => 0), metadata } };
    return JSON.stringify(split(JSON.stringify({ items, metadata }), size)) === JSON.stringify(expected);
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 7, numRuns: 500 }));
});

t.test('skipping managedFields loses nothing else', async (t) => {
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant(',"managedFields":[\\'));
  const item = fc.record({
    metadata: fc.record({ name: value, managedFields: fc.array(value), finalizers: fc.array(value) }),
    spec: fc.record({ containers: fc.array(fc.record({ name: value, managedFields: fc.array(value) })) }),
  });
  const emptied = (items) =>
    JSON.stringify(items.map(({ metadata, spec }) => ({ metadata: { ...metadata, managedFields: [] }, spec })));
  const keepsTheRest = (items, size) => emptied(split(JSON.stringify({ items }), size, true).items) === emptied(items);
  const skipsThem = (items) => JSON.stringify(split(JSON.stringify({ items }), 1e9, true).items) === emptied(items);
  const options = { seed: 7, numRuns: 100 };
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(item), fc.integer({ min: 1, max: 90 }), keepsTheRest), options));
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(item), skipsThem), options));

  const reading = (field) => trimmer([], [{ ...POD, fields: [field] }]);
  t.ok(maySkipManagedFields(POD, defaultConfig.trim), 'no built-in policy reads them');
  t.ok(maySkipManagedFields(POD, reading('metadata.name')));
  for (const field of ['metadata', 'metadata.managedFields'])
    t.notOk(maySkipManagedFields(POD, reading(field)), `they are kept for a policy that reads ${field}`);
});

t.test('a list may have null for its items', async (t) => {
  t.same(split('{"metadata":{},"items":null}', 3), { items: [], rest: { metadata: {}, items: null } });
});

t.test('a list that is cut short is an error', async (t) => {
  const text = '{"items":[{"a":"}"},{"b":[1]}]}';
  for (let length = 0; length < text.length; length++) t.throws(() => split(text.slice(0, length), 4), SyntaxError);
});
