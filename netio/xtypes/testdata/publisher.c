// Announces a writer for each type that is named, on a topic of the same name, and stays until its input ends.
// The word "participant" puts the writers that follow in a further participant.
#include <dds/dds.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static dds_entity_t must(dds_entity_t entity) {
  if (entity < 0) {
    fprintf(stderr, "%s\n", dds_strretcode(entity));
    exit(1);
  }
  return entity;
}

int main(int argc, char **argv) {
  dds_entity_t participant = must(dds_create_participant(DDS_DOMAIN_DEFAULT, NULL, NULL));
  for (int i = 1; i < argc; i++) {
    if (strcmp(argv[i], "participant") == 0) {
      participant = must(dds_create_participant(DDS_DOMAIN_DEFAULT, NULL, NULL));
      continue;
    }
    char symbol[256];
    snprintf(symbol, sizeof symbol, "%s_desc", argv[i]);
    dds_entity_t topic = must(dds_create_topic(participant, dlsym(RTLD_DEFAULT, symbol), argv[i], NULL, NULL));
    must(dds_create_writer(participant, topic, NULL, NULL));
  }
  puts("ready");
  fflush(stdout);
  while (getchar() != EOF) {
  }
  return dds_delete(DDS_CYCLONEDDS_HANDLE) != DDS_RETCODE_OK;
}
