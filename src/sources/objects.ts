/** From parsed documents to API objects, as kubectl's resource builder goes about it. */
import { isKubeObject } from '../kube/object.js';
import { isFields } from '../text/value.js';
import type { Document } from '../text/yaml.js';

/** Replaces each List by its items. The items of a typed list, such as a PodList, take their kind from it. */
export function flatten(document: Document, depth = 0): Document[] {
  const { value, locate } = document;
  if (!isKubeObject(value) || !value.kind.endsWith('List') || depth > 8) return [document];
  if (value.items != null && !Array.isArray(value.items)) return [document];
  if (value.items === undefined && value.kind !== 'List') return [document];
  const implied = { apiVersion: value.apiVersion, kind: value.kind.slice(0, -'List'.length) };
  return ((value.items ?? []) as unknown[]).flatMap((item, index) =>
    flatten(
      {
        value: isFields(item) && !isKubeObject(item) && implied.kind !== '' ? { ...implied, ...item } : item,
        locate: (path) => locate(['items', index, ...path]),
      },
      depth + 1,
    ),
  );
}
