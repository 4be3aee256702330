import java.io.File;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.avro.Schema;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.DefaultCodec;

/**
 * Writes members with Hadoop's own writers, from a fixed seed.
 *
 * <p>Usage: Samples pairs DIR COUNT, for years and temperatures in each form of SequenceFile; or
 * Samples odd DIR COUNT, for bad UTF-8 and every Avro type.
 */
public class Samples {
  private static final Random RANDOM = new Random(1);

  private static final Schema EVERYTHING = new Schema.Parser().parse("""
      {"type": "record", "name": "Everything", "namespace": "a.b", "fields": [
        {"name": "text", "type": "string"},
        {"name": "raw", "type": "bytes"},
        {"name": "day", "type": {"type": "int", "logicalType": "date"}},
        {"name": "real", "type": ["float", "double", "long", "boolean"]},
        {"name": "kind", "type": ["null", {"type": "enum", "name": "Kind", "namespace": "c", "symbols": ["X", "Y"]}]},
        {"name": "id", "type": {"type": "fixed", "name": "Id", "size": 2}},
        {"name": "tags", "type": ["null", {"type": "map", "values": "int"}]},
        {"name": "labels", "type": {"type": "map", "values": "int", "avro.java.string": "String"}},
        {"name": "more", "type": {"type": "array", "items": ["null", "Everything"]}}]}""");

  public static void main(String[] args) throws Exception {
    int count = Integer.parseInt(args[2]);
    if (args[0].equals("pairs")) {
      for (CompressionType form : CompressionType.values()) {
        write(args[1] + "/" + form.name().toLowerCase() + ".seq", form, count, false);
      }
      return;
    }
    write(args[1] + "/bad-utf8.seq", CompressionType.BLOCK, count, true);
    for (String codec : List.of("deflate", "bzip2")) {
      try (var writer = new DataFileWriter<>(new GenericDatumWriter<>(EVERYTHING))) {
        writer.setCodec(CodecFactory.fromString(codec)).create(EVERYTHING, new File(args[1], codec + ".avro"));
        for (int i = 0; i < count / 10; i++) {
          writer.append(everything());
        }
      }
    }
    new DataFileWriter<>(new GenericDatumWriter<>(EVERYTHING)).create(EVERYTHING, new File(args[1], "empty.avro")).close();
  }

  private static void write(String name, CompressionType form, int count, boolean badText) throws Exception {
    Configuration conf = new Configuration();
    try (Writer writer = SequenceFile.createWriter(conf, Writer.file(new Path("file://" + name)), Writer.keyClass(Text.class),
        Writer.valueClass(IntWritable.class), Writer.compression(form, new DefaultCodec()))) {
      for (int i = 0; i < count; i++) {
        Text key = badText ? new Text(nearlyUtf8()) : new Text(String.valueOf(1901 + RANDOM.nextInt(120)));
        writer.append(key, new IntWritable((int) (RANDOM.nextGaussian() * 120)));
      }
    }
  }

  private static byte[] nearlyUtf8() {
    int[] edges = {0x41, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xe0, 0xe2, 0xed, 0xf0, 0xf1, 0xf4, 0xf5, 0xff};
    byte[] bytes = new byte[RANDOM.nextInt(6)];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) edges[RANDOM.nextInt(edges.length)];
    }
    return bytes;
  }

  private static Object oneOf(Object... choices) {
    return choices[RANDOM.nextInt(choices.length)];
  }

  private static String word() {
    return "" + oneOf("a", "\"", "\\", "/", "\u0001", "\u007f", "\n", "\u00e9", "\u2028", "\ud83d\ude00") + RANDOM.nextInt(99);
  }

  private static Map<String, Integer> map() {
    Map<String, Integer> map = new LinkedHashMap<>();
    for (int i = RANDOM.nextInt(14); i > 0; i--) {
      map.put(word(), i);
    }
    return map;
  }

  private static Object everything() {
    byte[] raw = new byte[2];
    RANDOM.nextBytes(raw);
    GenericData.Record r = new GenericData.Record(EVERYTHING);
    r.put("text", word());
    r.put("raw", ByteBuffer.wrap(raw));
    r.put("day", RANDOM.nextInt());
    r.put("real", oneOf(0.1f, 1e10f, Float.NaN, 0.1, -1e-9, Double.NEGATIVE_INFINITY, RANDOM.nextLong(), true));
    r.put("kind", oneOf(null, new GenericData.EnumSymbol(EVERYTHING.getField("kind").schema().getTypes().get(1), "Y")));
    r.put("id", new GenericData.Fixed(EVERYTHING.getField("id").schema(), raw));
    r.put("tags", oneOf(null, map()));
    r.put("labels", map());
    r.put("more", RANDOM.nextInt(3) == 0 ? java.util.Arrays.asList(null, everything()) : List.of());
    return r;
  }
}
