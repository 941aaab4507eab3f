/** Reads one source by itself. */
import { metadataOf, type KubeObject } from '../../kube/object.js';
import type { Source } from '../../text/source.js';
import { pick } from '../../text/value.js';
import type { Carrier } from './carriers/carrier.js';
import { carrierOf } from './carriers/index.js';
import { isInventoryFile } from './carriers/kubespray.js';
import { Embedded, type Unchecked } from './embedded.js';
import { Cursor, textAt } from './origin.js';
import { readDocumentFile, readTextFile, type Part } from './parts.js';
import type { Plan } from './plan.js';

/** A document that is read together with the others of its carrier. */
export interface Member {
  readonly together: NonNullable<Carrier['together']>;
  readonly document: Cursor;
}

export interface Reading {
  readonly plans: readonly Plan[];
  readonly parts: readonly Part[];
  readonly members: readonly Member[];
  readonly unchecked?: Unchecked;
}

/** Undefined if the source says nothing about a kubelet or a runtime. */
export function read(source: Source, value: unknown = source.value): Reading | undefined {
  const { file = '', text: content } = source;
  const embedded = new Embedded();
  let documents = [Cursor.of(source, value)];
  let parts: Part[] = [];
  if (content !== undefined) {
    const text = textAt({ source, path: [] }, content);
    const isVars = isInventoryFile(file) && /kube|_reserved|container_manager|systemd_cgroup/.test(content);
    documents = isVars ? embedded.documents(text) : [];
    if (!isVars) parts = readTextFile(file, text, embedded);
  }
  let plans: Plan[] = [];
  const members: Member[] = [];
  for (const document of documents) {
    const carrier = carrierOf(document.value, file);
    parts = parts.concat(carrier ? (carrier.parts?.(document, embedded) ?? []) : readDocumentFile(file, document));
    plans = plans.concat(carrier?.plans?.(document, embedded) ?? []);
    if (carrier?.together) members.push({ together: carrier.together, document });
  }
  const { unchecked } = embedded;
  return unchecked || plans.length + parts.length + members.length > 0
    ? { plans, parts, members, unchecked }
    : undefined;
}

/**
 * The object with nothing but what it says about the kubelet and the runtime, so that a snapshot holds no secret.
 * Undefined if it says nothing.
 */
export function redactCarrier(object: KubeObject): KubeObject | undefined {
  const source = { value: object };
  const redact = carrierOf(object, '')?.redact;
  if (!redact || !read(source)) return undefined;
  const { apiVersion, kind } = object;
  const metadata = pick(metadataOf(object), ['name', 'namespace']);
  return { apiVersion, kind, metadata, ...redact(Cursor.of(source, object), new Embedded()) };
}
