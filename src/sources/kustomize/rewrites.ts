/** Without `--render`, whatever a kustomization would change in a workload is not known. */
import { identityOf, kindIdOf, type Identity, type KubeObject } from '../../kube/object.js';
import { isWorkloadKind } from '../../kube/workloads/workload.js';
import { UNKNOWN } from '../../text/unknown.js';
import { asFields, asList, asString, at, isFields, withValue, type Fields } from '../../text/value.js';
import { parseDocuments } from '../../text/yaml.js';
import { imageName } from '../image.js';
import { PATCH_FIELDS, type Kustomization } from './kustomizations.js';

/** Fields that may change any pod template, in ways that take kustomize itself to work out. */
const TRANSFORMERS = ['commonLabels', 'commonAnnotations', 'replacements', 'transformers', 'namePrefix', 'nameSuffix'];
const ENVIRONMENT_REFERENCES = new Set(['configMapRef', 'configMapKeyRef', 'secretRef', 'secretKeyRef']);

/** A selector is a regular expression, and an inner kustomization may have added a prefix to the name. */
function mayName(selector: unknown, name: string): boolean {
  return typeof selector !== 'string' || /[^\w-]/.test(selector) || selector.includes(name);
}

function mayPatch(patch: unknown, { documentsOf }: Kustomization, { kind, name }: Identity): boolean {
  const { target, path = patch, patch: inline } = asFields(patch);
  if (isFields(target)) return mayName(target.kind, kind) && mayName(target.name, name);
  const documents = typeof inline === 'string' ? parseDocuments(inline).documents : documentsOf(asString(path) ?? '');
  const aims = ({ value }: { value: unknown }): boolean =>
    at(value, ['kind']) === kind && mayName(at(value, ['metadata', 'name']), name);
  return documents?.some(aims) ?? true;
}

function mayTransform(kustomization: Kustomization, identity: Identity): boolean {
  const { fields } = kustomization;
  return (
    TRANSFORMERS.some((name) => fields[name] != null) ||
    asList(fields.labels).some((each) => at(each, ['includeSelectors']) ?? at(each, ['includeTemplates'])) ||
    PATCH_FIELDS.some((name) => asList(fields[name]).some((patch) => mayPatch(patch, kustomization, identity)))
  );
}

export function withRewritesUnknown(
  object: KubeObject,
  above: readonly Kustomization[],
): { object: KubeObject; awaitsPatch?: boolean } {
  if (above.length === 0 || !isWorkloadKind(kindIdOf(object))) return { object };
  const identity = identityOf(object);
  const entries = (...names: string[]): Fields[] =>
    above.flatMap(({ fields }) => names.flatMap((name) => asList(fields[name]))).map(asFields);
  const images = entries('images');
  const generated = new Set(
    entries('configMapGenerator', 'secretGenerator').flatMap(({ name }) => asString(name) ?? []),
  );
  let awaitsPatch = above.some((each) => mayTransform(each, identity));

  // An image's name and a mounted ConfigMap's name stay readable, because policies recognise a program by them.
  const rewrite = (value: unknown, key: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => rewrite(item, key));
    if (key === 'image' && typeof value === 'string') {
      const name = imageName(value);
      const rule = images.findLast((each) => each.name === name);
      if (rule?.newName !== undefined) awaitsPatch = true;
      return rule ? `${asString(rule.newName) ?? name}${UNKNOWN}` : value;
    }
    if (!isFields(value)) return value;
    const name = asString(value.name ?? value.secretName) ?? '';
    if (generated.has(name) && ENVIRONMENT_REFERENCES.has(key)) return { ...value, name: `${name}${UNKNOWN}` };
    if (generated.has(name) && ['configMap', 'secret', 'imagePullSecrets'].includes(key)) awaitsPatch = true;
    return Object.fromEntries(Object.entries(value).map(([inner, field]) => [inner, rewrite(field, inner)]));
  };
  const spec = rewrite(object.spec, 'spec');
  const isScaled =
    ['Deployment', 'ReplicaSet', 'StatefulSet', 'ReplicationController'].includes(identity.kind) &&
    entries('replicas').some(({ name }) => name === identity.name);
  return { object: { ...object, spec: isScaled ? withValue(spec, ['replicas'], UNKNOWN) : spec }, awaitsPatch };
}
