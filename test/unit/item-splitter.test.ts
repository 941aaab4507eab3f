import fc from 'fast-check';
import t from 'tap';
import { ItemSplitter } from '../../src/live/item-splitter.js';

function split(text, size) {
  const [bytes, splitter, items] = [Buffer.from(text), new ItemSplitter(), []];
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

t.test('a list may have null for its items', async (t) => {
  t.same(split('{"metadata":{},"items":null}', 3), { items: [], rest: { metadata: {}, items: null } });
});

t.test('a list that is cut short is an error', async (t) => {
  const text = '{"items":[{"a":"}"},{"b":[1]}]}';
  for (let length = 0; length < text.length; length++) t.throws(() => split(text.slice(0, length), 4), SyntaxError);
});
