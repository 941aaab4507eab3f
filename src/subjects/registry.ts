/** What follows from the subjects' declarations. */
import { distinctKinds, type Kind } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import type { IndexDefinition, Read } from '../state/indexes.js';
import type { Resource } from '../state/resource.js';
import { stubOf, type Trim } from '../state/trim.js';
import { overlay } from '../text/shape.js';
import * as list from './list.js';
import { WRITES_AND_AUDITS, type Operation, type Subject, type Trigger } from './subject.js';

type List = typeof list;

/** What a policy can be about, and what its `check` then receives. */
export type Subjects = { readonly [Name in keyof List]: List[Name] extends Subject<infer Found> ? Found : never };

export const SUBJECTS: Readonly<Record<keyof Subjects, Subject<unknown>>> = { ...list };

export const SUBJECT_NAMES: readonly string[] = Object.keys(SUBJECTS);

const ALL = Object.values(SUBJECTS);

export const INDEXES: readonly IndexDefinition[] = [...new Set(ALL.flatMap(({ indexes }) => indexes))];

/** Every kind that some subject judges or keeps. */
export const KNOWN_KINDS: readonly Kind[] = distinctKinds(
  [...INDEXES, ...ALL.flatMap(({ triggers }) => triggers)].flatMap(({ kinds }) => kinds),
);

/** The part of a policy that says what it needs from a cluster. */
export interface Needs {
  readonly subject: keyof Subjects;
  readonly kinds?: readonly Kind[];
  readonly reads?: readonly Read[];
}

export function triggersOf({ subject, kinds = [] }: Needs): readonly Trigger[] {
  const { kindsComeFromPolicy, triggers } = SUBJECTS[subject];
  return kindsComeFromPolicy ? [{ kinds, operations: WRITES_AND_AUDITS }] : triggers;
}

/** The kinds that the policies judge on an operation. */
export function kindsJudged(policies: readonly Needs[], operation: Operation = 'WRITE'): Kind[] {
  const triggers = policies.flatMap(triggersOf).filter(({ operations }) => operations.includes(operation));
  return distinctKinds(triggers.flatMap(({ kinds }) => kinds));
}

/** What the policies read. A kind comes once for each policy that reads it, since each may ask for other fields. */
export function kindsRead(policies: readonly Needs[]): Read[] {
  return policies.flatMap(({ reads = [] }) => reads);
}

/** What a snapshot holds of an object: what the state keeps, and what it takes to judge an update of it. */
export function forSnapshot(resource: Resource, trim: Trim): KubeObject | undefined {
  const trimmed = trim(resource)?.object;
  const more = ALL.reduce<unknown>((fields, subject) => overlay(fields, subject.keepForUpdates?.(resource)), undefined);
  return more === undefined ? trimmed : stubOf(resource.object, overlay(more, trimmed));
}
