/** Which Services the API server sends to the webhook. */

const WANTS_BALANCER = "object.spec.type == 'LoadBalancer' && !has(object.spec.loadBalancerClass)";

/**
 * The API server has allocated the missing node ports before a validating webhook sees a Service. It fills in
 * `managedFields` before that, so only a node port that somebody wrote has a manager.
 */
const PORT_FIELDS = "m.fieldsV1['f:spec']['f:ports']";
const NODE_PORT_HAS_MANAGER = `object.metadata.managedFields.exists(m, has(m.fieldsV1) && 'f:spec' in m.fieldsV1 && 'f:ports' in m.fieldsV1['f:spec'] && ${PORT_FIELDS}.exists(p, 'f:nodePort' in ${PORT_FIELDS}[p]))`;
const NAMES_NODE_PORT = `object.spec.type in ['NodePort', 'LoadBalancer'] && (!has(object.metadata.managedFields) || ${NODE_PORT_HAS_MANAGER})`;

/** In CEL: the Service may take a port of the user's choosing on the nodes. */
export const SERVICES_ON_NODES = `(${WANTS_BALANCER}) || (${NAMES_NODE_PORT})`;
